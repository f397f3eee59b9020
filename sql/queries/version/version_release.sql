-- Releases version $1 from quarantine. Returns a row if it was there.
UPDATE version
SET state = CASE WHEN promoted_at IS NULL THEN 'sandbox' ELSE 'verified' END,
    quarantine_reason = NULL, streak = 0
WHERE id = $1::bigint AND state = 'quarantined'
RETURNING id
