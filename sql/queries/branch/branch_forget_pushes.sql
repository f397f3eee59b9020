-- No lander will ask the present remote of project $1 again what became of its pushes.
DELETE FROM landing_push
WHERE (SELECT project_id FROM landing WHERE id = landing_id) = $1::bigint
