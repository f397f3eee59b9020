-- Takes back what is leased to worker $1 but is not among the jobs $2 (attempts $3) that it holds:
-- it never received them, or chose not to start them. That spends no attempt.
WITH returned AS (
    UPDATE queue SET worker_id = NULL
    WHERE worker_id = $1::bigint
      AND (job_id, attempt) NOT IN (SELECT * FROM unnest($2::bigint[], $3::bigint[]))
    RETURNING job_id
)
SELECT (SELECT count(*) FROM returned) AS returned,
       EXISTS (SELECT FROM queue WHERE state = 'last_attempt') AS last_attempt_waits
