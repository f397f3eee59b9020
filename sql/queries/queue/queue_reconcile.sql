-- Makes the queue agree with what the workers $1 say that they hold. The parallel arrays $2, $3 and
-- $4 give each held job's worker (as an index in $1), id and attempt. Any other job that is leased
-- to them is taken back, since they never received it or chose not to start it. That spends no
-- attempt.
--
-- Every row has the summary. A row with a `place` also names a held job that must run alone, is
-- cancelled, or has lost its lease. queue_hold.sql has locked the rows that this changes.
WITH held AS MATERIALIZED (
    SELECT *, ($1::bigint[])[place] AS worker
    FROM unnest($2::bigint[], $3::bigint[], $4::bigint[]) AS held(place, job, attempt)
), returned AS (
    UPDATE queue SET worker_id = NULL
    WHERE worker_id = ANY ($1::bigint[])
      AND (worker_id, job_id, attempt::bigint) NOT IN (SELECT worker, job, attempt FROM held)
    RETURNING job_id, cancel_reason
)
SELECT *
FROM (SELECT count(*) FILTER (WHERE cancel_reason IS NULL) AS returned,
             array_agg(job_id) FILTER (WHERE cancel_reason IS NOT NULL) AS cancelled,
             EXISTS (SELECT FROM queue WHERE state = 'last_attempt') AS last_attempt_waits
      FROM returned) AS summary
LEFT JOIN (SELECT place, job, attempt, alone, is_cancelled FROM held
           LEFT JOIN LATERAL (SELECT alone, cancel_reason IS NOT NULL AS is_cancelled FROM queue
                              WHERE job_id = job AND queue.attempt = held.attempt
                                AND worker_id IS NOT DISTINCT FROM worker OFFSET 0) AS lease ON true
           WHERE alone IS NOT false OR is_cancelled) AS notable ON true
