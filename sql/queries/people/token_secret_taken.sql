-- Returns a row if a token or a session has the secret whose hash is $1.
SELECT FROM token WHERE secret_hash = $1::bytea
UNION ALL SELECT FROM session WHERE secret_hash = $1::bytea
