UPDATE version SET state = 'sandbox', quarantine_reason = NULL, streak = 0
WHERE id = $1::bigint AND state = 'quarantined'
RETURNING id
