UPDATE version SET state = 'quarantined', quarantine_reason = $2::text
WHERE id = $1::bigint AND state <> 'quarantined'
RETURNING id
