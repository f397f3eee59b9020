-- The reports of a recent run with the token and the project of CI run $1, all of whose shards ran
-- to their ends. A run of the same command is preferred.
SELECT output FROM task JOIN result USING (job_id)
WHERE purpose = 'shard' AND flow_id = (
    SELECT recent.id
    FROM ci_run_detail AS own, LATERAL (
        SELECT id, command, shards FROM ci_run
        WHERE project = own.project AND id < own.id
          AND (SELECT token_id FROM flow WHERE flow.id = ci_run.id) = own.token_id
        ORDER BY id DESC LIMIT 50) AS recent
    WHERE own.id = $1::bigint
      AND shards = (SELECT count(*) FROM task JOIN result USING (job_id)
                    WHERE flow_id = recent.id AND purpose = 'shard' AND outcome = 'ok')
    ORDER BY recent.command = own.command DESC, recent.id DESC LIMIT 1)
ORDER BY job_id
