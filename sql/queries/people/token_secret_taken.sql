SELECT FROM token WHERE secret_hash = $1::bytea
