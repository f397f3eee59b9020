-- Gives the verified version that served before version $1 took its place, and that was not rolled
-- back itself.
SELECT earlier.id, earlier.label, earlier.state, earlier.classification = 'admin-only' AS admin_only
FROM version JOIN version AS earlier USING (reflex_id)
WHERE version.id = $1::bigint AND earlier.state = 'verified' AND NOT earlier.rolled_back
  AND earlier.promoted_at < version.promoted_at
ORDER BY earlier.promoted_at DESC LIMIT 1
