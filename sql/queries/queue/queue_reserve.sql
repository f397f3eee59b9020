-- A job on its last attempt for worker $1: any if that worker is empty ($2), or else one that no
-- other living worker is emptying itself for.
UPDATE queue SET reserved_for = $1::bigint
WHERE job_id = (
    SELECT job_id FROM queue
    WHERE state = 'last_attempt'
      AND suits(queue, $1::bigint, (SELECT offers FROM worker WHERE id = $1::bigint))
      AND ($2::bigint <> 0 OR reserved_for = $1::bigint
           OR NOT EXISTS (SELECT FROM worker WHERE id = reserved_for AND present))
    ORDER BY job_id LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING ARRAY[job_id] AS jobs, 1 AS count
