-- Whether job $1 has finished, and the latest attempt of it that has logs or a result.
-- Given a token $2, there is no row for the job of any other, unless it judged that bot's patch.
SELECT result.job_id IS NOT NULL AS finished, outcome,
       coalesce(result.attempt, (SELECT max(attempt) FROM log WHERE job_id = job.id), 0) AS attempt
FROM job LEFT JOIN result ON result.job_id = job.id
WHERE job.id = $1::bigint AND kind <> 'inspect'
  AND (token_id = coalesce($2::bigint, token_id) OR judges_for(job.id, $2::bigint))
