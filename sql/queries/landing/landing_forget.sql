-- Deletes the tasks and verdicts of flow $1, and gives its unfinished jobs that no other open flow
-- shares. Those leave the cache now, since a leased job has no result until its worker has stopped.
WITH forgotten AS (
    DELETE FROM task WHERE flow_id = $1::bigint RETURNING job_id
), unjudged AS (
    DELETE FROM verdict WHERE flow_id = $1::bigint
), unwanted AS (
    SELECT job_id FROM forgotten
    WHERE EXISTS (SELECT FROM queue WHERE queue.job_id = forgotten.job_id OFFSET 0)
      AND NOT EXISTS (SELECT FROM task
                      WHERE task.job_id = forgotten.job_id AND flow_id <> $1::bigint
                        AND (SELECT finished_at IS NULL FROM flow WHERE id = flow_id) OFFSET 0)
), uncached AS (
    DELETE FROM cached_job WHERE job_id = ANY (ARRAY(SELECT job_id FROM unwanted))
)
SELECT array_agg(job_id) AS unwanted FROM unwanted
