UPDATE version
SET state = 'verified', streak = 0, promoted_at = clock_timestamp(), label = $2::text,
    classification = $3::text, alias = $4::bytea, alias_hash = sha256(payload_bytes($4::bytea))
WHERE id = $1::bigint
