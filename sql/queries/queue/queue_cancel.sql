-- Begins to cancel those of the jobs $1 that are unfinished, for the reason $2. A job that is
-- leased is only marked, for its worker to stop. The caller ends the others.
WITH locked AS MATERIALIZED ( -- In the lock order of queue_hold.sql.
    SELECT job_id, worker_id FROM queue WHERE job_id = ANY ($1::bigint[]) ORDER BY job_id FOR UPDATE
), marked AS (
    UPDATE queue SET cancel_reason = $2::text
    WHERE job_id = ANY (ARRAY(SELECT job_id FROM locked WHERE worker_id IS NOT NULL))
)
SELECT job_id, worker_id FROM locked ORDER BY job_id
