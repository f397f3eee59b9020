-- Flow $1 takes no step until the lander of project $2 lets it. With no project, it may go on.
UPDATE flow SET awaited_project_id = $2::bigint WHERE id = $1::bigint
