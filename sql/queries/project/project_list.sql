-- Gives $2 projects whose names follow $1.
SELECT name, url, branch, hosts, tokens, bots, secrets, created_by, created_at
FROM project_detail WHERE name > coalesce($1::text, '') ORDER BY name LIMIT $2::bigint
