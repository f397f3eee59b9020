-- The verified version that was promoted last before version $1 of the same reflex.
SELECT earlier.id, earlier.label, earlier.state, earlier.classification = 'admin-only' AS admin_only
FROM version JOIN version AS earlier USING (reflex_id)
WHERE version.id = $1::bigint AND earlier.state = 'verified'
  AND earlier.promoted_at < version.promoted_at
ORDER BY earlier.promoted_at DESC LIMIT 1
