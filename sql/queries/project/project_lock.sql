-- Gives the project named $1, and keeps others from changing or removing the project.
SELECT id, name, url IS NOT NULL AS has_url, created_by
FROM project WHERE name = $1::text FOR NO KEY UPDATE
