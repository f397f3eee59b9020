-- Ends worker $1's lease on job $2 (attempt $3), or all its leases if $2 is null, and spends an
-- attempt for the fault $4. Only in the second case has the worker died. A job may then have been
-- what killed it, so its last attempt runs alone.
UPDATE queue SET worker_id = NULL, reserved_for = NULL, spent = spent + 1, fault = $4::text,
                 alone = $2::bigint IS NULL AND spent + 2 = attempts_max
WHERE job_id = ANY (ARRAY(
    SELECT job_id FROM queue
    WHERE worker_id = $1::bigint
      AND ($2::bigint IS NULL OR (job_id = $2::bigint AND attempt = $3::bigint))
    ORDER BY job_id + 0 FOR UPDATE)) -- In the lock order of queue_hold.sql.
RETURNING ARRAY[job_id] AS jobs, cancel_reason IS NOT NULL AS is_cancelled
