-- Gives $3 secrets after the id $2, of the project named $1 or of all. `readable` says whether each
-- is sealed under the key whose id is $4.
SELECT secret.id, secret.name, project.name AS project, token_name(set_by) AS set_by, set_at,
       coalesce(substr(sealed, 1, length($4::bytea)) = $4::bytea, false) AS readable
FROM secret JOIN project ON project.id = project_id
WHERE secret.id > $2::bigint AND ($1::text IS NULL OR project.name = $1::text)
ORDER BY secret.id LIMIT $3::bigint
