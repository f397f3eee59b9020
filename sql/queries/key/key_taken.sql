-- Returns a row if a worker or a token has the public key $1, even a revoked one.
SELECT FROM worker_key WHERE public_key = $1::bytea
UNION ALL SELECT FROM token WHERE public_key = $1::bytea
