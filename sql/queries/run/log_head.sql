-- Whether job $1 has finished, and the latest attempt of it that has logs or a result.
-- There is no row unless the reader $2 may read the job.
SELECT result.job_id IS NOT NULL AS finished, outcome,
       coalesce(result.attempt, (SELECT max(attempt) FROM log WHERE job_id = job.id), 0) AS attempt
FROM job LEFT JOIN result ON result.job_id = job.id
WHERE job.id = $1::bigint AND kind <> 'inspect' AND may_read($2::bigint, token_id, audience)
