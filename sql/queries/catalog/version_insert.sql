INSERT INTO version (reflex_id, source_id, label) VALUES ($1::bigint, $2::bigint, $3::text)
RETURNING label, state, quarantine_reason
