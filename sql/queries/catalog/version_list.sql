SELECT source_id, label, state, quarantine_reason FROM version WHERE reflex_id = $1::bigint
ORDER BY id DESC
