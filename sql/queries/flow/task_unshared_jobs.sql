-- The unfinished jobs of flow $1 that no other open flow waits for. They are about to be cancelled,
-- so they stop standing in for others.
WITH own AS MATERIALIZED (
    SELECT job_id FROM task
    WHERE flow_id = $1::bigint AND EXISTS (SELECT FROM queue WHERE queue.job_id = task.job_id)
      AND NOT EXISTS (SELECT FROM task AS other JOIN flow ON flow.id = other.flow_id
                      WHERE other.job_id = task.job_id AND other.flow_id <> $1::bigint
                        AND flow.finished_at IS NULL)
), uncached AS (
    DELETE FROM cached_job WHERE job_id = ANY (ARRAY(SELECT job_id FROM own))
)
SELECT array_agg(job_id) AS jobs FROM own
