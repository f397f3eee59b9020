-- Gives $3 secrets after the id $2: of the project named $1, of the reflex named $5, or of all.
-- `readable` says whether each is sealed under the key whose id is $4.
SELECT secret.id, secret.name, project.name AS project, reflex.name AS reflex,
       token_name(set_by) AS set_by, set_at,
       coalesce(substr(sealed, 1, length($4::bytea)) = $4::bytea, false) AS readable
FROM secret LEFT JOIN project ON project.id = project_id LEFT JOIN reflex ON reflex.id = reflex_id
WHERE secret.id > $2::bigint AND ($1::text IS NULL OR project.name = $1::text)
  AND ($5::text IS NULL OR reflex.name = $5::text)
ORDER BY secret.id LIMIT $3::bigint
