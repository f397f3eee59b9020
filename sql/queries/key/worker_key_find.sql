-- Gives the worker's key that has the public key $1, unless it is revoked.
SELECT id, name, may_offer FROM worker_key WHERE public_key = $1::bytea AND revoked_at IS NULL
