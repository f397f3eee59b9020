-- Locks every job that a sync of the workers $1 may change: the jobs $5, which they report on, and
-- the jobs that they no longer hold. The parallel arrays $2, $3 and $4 give the worker, the job and
-- the attempt of each lease that they do hold.
--
-- Lock order: a transaction that waits for several rows of the queue takes them in one statement,
-- by job_id, before it changes any. queue_cancel.sql and queue_spend.sql do the same.
SELECT FROM queue
WHERE worker_id = ANY ($1::bigint[])
  AND (job_id = ANY ($5::bigint[])
       OR (worker_id, job_id, attempt::bigint) NOT IN (
           SELECT * FROM unnest($2::bigint[], $3::bigint[], $4::bigint[])))
ORDER BY job_id + 0 FOR UPDATE -- The sum keeps the planner from walking the whole primary key.
