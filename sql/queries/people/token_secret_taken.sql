SELECT FROM token WHERE secret_hash = $1::bytea
UNION ALL SELECT FROM session WHERE secret_hash = $1::bytea
