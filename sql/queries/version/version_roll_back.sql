-- Marks as rolled back each version that was promoted after version $1, which now serves again.
UPDATE version SET rolled_back = version.id <> target.id
FROM version AS target
WHERE target.id = $1::bigint AND version.reflex_id = target.reflex_id
  AND version.promoted_at >= target.promoted_at
