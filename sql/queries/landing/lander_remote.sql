SELECT name, url, branch FROM project WHERE id = $1::bigint
