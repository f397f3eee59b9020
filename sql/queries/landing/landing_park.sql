-- Landing $1 takes no step until its lander has more for it to do.
UPDATE flow SET awaited_project_id = (SELECT project_id FROM landing WHERE id = $1::bigint)
WHERE id = $1::bigint
