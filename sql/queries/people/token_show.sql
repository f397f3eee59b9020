SELECT name, role FROM token WHERE id = $1::bigint
