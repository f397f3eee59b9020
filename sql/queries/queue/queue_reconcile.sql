-- Of the workers $1, those at the places $2 hold the jobs $3, in the attempts $4. Whatever else is
-- leased to them is taken back: they never received it, or chose not to start it. That spends no
-- attempt. A row with a place is a held job that must run alone, or else whose lease is gone.
WITH held AS MATERIALIZED (
    SELECT *, ($1::bigint[])[place] AS worker
    FROM unnest($2::bigint[], $3::bigint[], $4::bigint[]) AS held(place, job, attempt)
), returned AS (
    UPDATE queue SET worker_id = NULL
    WHERE worker_id = ANY ($1::bigint[])
      AND (worker_id, job_id, attempt::bigint) NOT IN (SELECT worker, job, attempt FROM held)
    RETURNING job_id
)
SELECT *
FROM (SELECT count(*) AS returned,
             EXISTS (SELECT FROM queue WHERE state = 'last_attempt') AS last_attempt_waits
      FROM returned) AS summary
LEFT JOIN (SELECT place, job, attempt, alone FROM held
           LEFT JOIN LATERAL (SELECT alone FROM queue
                              WHERE job_id = job AND queue.attempt = held.attempt
                                AND worker_id IS NOT DISTINCT FROM worker OFFSET 0) AS lease ON true
           WHERE alone IS NOT false) AS notable ON true
