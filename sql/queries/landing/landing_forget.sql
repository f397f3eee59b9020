-- Deletes the tasks and verdicts of flow $1.
WITH tasks AS (DELETE FROM task WHERE flow_id = $1::bigint)
DELETE FROM verdict WHERE flow_id = $1::bigint
