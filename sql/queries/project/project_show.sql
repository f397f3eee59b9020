-- Gives the project named $1.
SELECT name, url, branch, hosts, tokens, bots, secrets, created_by, created_at
FROM project_detail WHERE name = $1::text
