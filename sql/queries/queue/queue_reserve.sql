-- Reserves for worker $1 a job that is on its last attempt, and so must run alone. If the worker is
-- empty ($2), any such job will do. Otherwise it must be a job for which no other living worker is
-- already letting its slots run empty.
UPDATE queue SET reserved_for = $1::bigint
WHERE job_id = (
    SELECT job_id FROM queue
    WHERE state = 'last_attempt'
      AND suits(queue, $1::bigint, (SELECT offers FROM worker WHERE id = $1::bigint))
      AND ($2::bigint <> 0 OR reserved_for = $1::bigint
           OR NOT EXISTS (SELECT FROM worker WHERE id = reserved_for AND present))
    ORDER BY job_id LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING ARRAY[job_id] AS jobs, 1 AS count
