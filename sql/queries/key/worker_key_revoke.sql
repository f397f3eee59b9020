-- Revokes the key named $1. Returns a row if a key has ever had that name, whose `id` is null if
-- nothing changed.
WITH revoked AS (
    UPDATE worker_key SET revoked_at = now() WHERE name = $1::text AND revoked_at IS NULL
    RETURNING id
)
SELECT (SELECT id FROM revoked) AS id FROM worker_key WHERE name = $1::text LIMIT 1
