SELECT reply FROM request WHERE token_id = $1::bigint AND id = $2::bytea
