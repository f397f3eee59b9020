-- Locks the secrets named $1: of the project named $2, of the reflex named $3, or of all.
SELECT secret.id, project.name AS project, reflex.name AS reflex, reflex_id,
       (SELECT classification = 'admin-only' FROM version WHERE id = serving_id) AS admin_only
FROM secret LEFT JOIN project ON project.id = project_id LEFT JOIN reflex ON reflex.id = reflex_id
WHERE secret.name = $1::text AND ($2::text IS NULL OR project.name = $2::text)
  AND ($3::text IS NULL OR reflex.name = $3::text)
ORDER BY secret.id FOR UPDATE OF secret
