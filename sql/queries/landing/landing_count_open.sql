SELECT queue_length AS length FROM project_detail WHERE id = $1::bigint
