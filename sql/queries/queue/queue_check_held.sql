-- For each job that worker $1 holds: whether its lease stands, and whether it must run alone.
SELECT held.job, held.attempt, queue.job_id IS NOT NULL AS stands, queue.alone
FROM unnest($2::bigint[], $3::bigint[]) AS held(job, attempt)
LEFT JOIN queue
    ON queue.job_id = held.job AND queue.attempt = held.attempt AND queue.worker_id + 0 = $1::bigint
