-- Quarantines version $1 for the reason $2. Returns a row unless it was quarantined already.
UPDATE version
SET state = 'quarantined', quarantine_reason = $2::text, quarantined_at = clock_timestamp()
WHERE id = $1::bigint AND state <> 'quarantined'
RETURNING id
