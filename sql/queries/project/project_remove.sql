-- Removes project $1, and its secrets with it.
DELETE FROM project WHERE id = $1::bigint
