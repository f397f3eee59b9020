UPDATE build SET detail = $2::text WHERE id = $1::bigint
