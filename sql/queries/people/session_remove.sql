DELETE FROM session WHERE secret_hash = $1::bytea RETURNING token_id
