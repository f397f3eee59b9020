-- The patch or promotion $1, for the reader $2, with whether $2 may read its evidence jobs.
SELECT type, labels, (SELECT count(*) FROM finding WHERE flow_id = $1::bigint) AS findings,
       NOT EXISTS (SELECT FROM task JOIN job ON job.id = task.job_id
                   WHERE flow_id = $1::bigint AND kind IN ('evidence', 'reflex_evidence')
                     AND may_read($2::bigint, job.token_id, job.audience) IS NOT TRUE)
           AS may_read_jobs
FROM flow
WHERE id = $1::bigint AND type IN ('patch', 'promotion')
  AND may_read($2::bigint, token_id, audience)
