UPDATE build_try SET problem = $3::text WHERE build_id = $1::bigint AND number = $2::bigint
