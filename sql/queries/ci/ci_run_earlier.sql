-- The reports of a recent, trusted run with the token and the project of CI run $1, all of whose
-- shards ran to their ends. A run of the same command is preferred. Of a matrix, only the first
-- variant counts.
WITH chosen AS MATERIALIZED (
    SELECT recent.id, recent.shards
    FROM ci_run_detail AS own, LATERAL (
        SELECT id, command, shards FROM ci_run
        WHERE project = own.project AND id < own.id AND NOT is_untrusted
          AND (SELECT token_id FROM flow WHERE flow.id = ci_run.id) = own.token_id
        ORDER BY id DESC LIMIT 50) AS recent
    WHERE own.id = $1::bigint
      AND recent.shards = (SELECT count(*) FROM task JOIN result USING (job_id)
                           WHERE flow_id = recent.id AND purpose = 'shard' AND outcome = 'ok'
                             AND round < recent.shards)
    ORDER BY recent.command = own.command DESC, recent.id DESC LIMIT 1
)
SELECT output FROM task JOIN result USING (job_id)
WHERE flow_id = (SELECT id FROM chosen) AND purpose = 'shard'
  AND round < (SELECT shards FROM chosen)
ORDER BY job_id
