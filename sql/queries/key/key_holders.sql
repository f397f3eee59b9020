-- For each of the public keys $1, in order: whether it is a worker's; or null if nobody may use it.
SELECT coalesce((SELECT true FROM worker_key WHERE public_key = asked.key AND revoked_at IS NULL),
                (SELECT false FROM token WHERE public_key = asked.key AND revoked_at IS NULL))
           AS is_worker
FROM unnest($1::bytea[]) WITH ORDINALITY AS asked(key, place) ORDER BY place
