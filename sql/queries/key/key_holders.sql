-- Gives a row for each of the public keys $1, in order. `is_worker` is true for a worker's key,
-- false for a token's, and null for a key that nobody may use.
SELECT coalesce((SELECT true FROM worker_key WHERE public_key = asked.key AND revoked_at IS NULL),
                (SELECT false FROM token WHERE public_key = asked.key AND revoked_at IS NULL))
           AS is_worker
FROM unnest($1::bytea[]) WITH ORDINALITY AS asked(key, place) ORDER BY place
