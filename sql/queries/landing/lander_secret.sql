SELECT sealed FROM secret WHERE project_id = $1::bigint AND name = $2::text
