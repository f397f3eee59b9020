-- The failed runs that check $1 is about, in order. $2 is the usual time limit. A run comes with
-- its caller's time limit only if that was longer than the version's own.
SELECT job.id, inputs, outcome, error_type, error_message,
       CASE WHEN job.timeout_ms > coalesce(source.timeout_ms, $2::bigint) THEN job.timeout_ms END
           AS timeout_ms
FROM probation_check, unnest(run_ids) WITH ORDINALITY AS listed(run_id, place)
JOIN job ON job.id = run_id
JOIN result ON result.job_id = run_id
JOIN source ON source.id = job.source_id
WHERE probation_check.id = $1::bigint ORDER BY place
