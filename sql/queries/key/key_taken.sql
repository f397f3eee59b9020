SELECT FROM worker_key WHERE public_key = $1::bytea
UNION ALL SELECT FROM token WHERE public_key = $1::bytea
