-- Gives the id of the project named $1, and keeps others from changing or removing the project.
SELECT id FROM project WHERE name = $1::text FOR NO KEY UPDATE
