UPDATE build SET source_ids = source_ids || $2::bigint, tests = $3::text WHERE id = $1::bigint
