-- Locks the secrets named $1, of the project named $2 or of all.
SELECT secret.id, project.name AS project FROM secret JOIN project ON project.id = project_id
WHERE secret.name = $1::text AND ($2::text IS NULL OR project.name = $2::text)
ORDER BY secret.id FOR UPDATE OF secret
