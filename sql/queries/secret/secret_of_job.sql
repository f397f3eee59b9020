-- Gives a row for each secret of the queued job $1. The row of one that has been removed since the
-- job was queued is all null.
SELECT secret.name, sealed, project_id, project.name AS project,
       may_use_project(queue.token_id, token_ids) AS may_use
FROM queue CROSS JOIN unnest(secret_ids) AS given(id)
LEFT JOIN secret ON secret.id = given.id
LEFT JOIN project ON project.id = project_id
WHERE job_id = $1::bigint
