-- The jobs of CI run $1 whose output is for the user: its set-ups, and then its shards.
SELECT job_id AS job, purpose, coalesce(label, '') AS name FROM task
WHERE flow_id = $1::bigint AND purpose IN ('setup', 'shard') ORDER BY purpose = 'shard', round
