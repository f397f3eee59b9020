-- Of the next $2 jobs after $1 that have logs, removes those of the ones that ended $3 days ago.
WITH next AS MATERIALIZED (
    SELECT DISTINCT job_id FROM log WHERE job_id > $1::bigint ORDER BY job_id LIMIT $2::bigint
), old AS MATERIALIZED (
    SELECT job_id FROM next JOIN result USING (job_id)
    WHERE finished_at < now() - $3::float8 * interval '1 day'
      AND NOT EXISTS (SELECT FROM kept_job WHERE kept_job.job_id = next.job_id)
), marked AS (
    UPDATE result
    SET logs_removed = true,
        warnings = warnings || ARRAY['its logs are past REFLEX_KEEP_LOGS_DAYS, and gone']
    WHERE job_id = ANY (ARRAY(SELECT job_id FROM old)) AND NOT logs_removed
), removed AS (
    DELETE FROM log WHERE job_id = ANY (ARRAY(SELECT job_id FROM old))
)
SELECT max(job_id) AS last, (SELECT count(*) FROM old) AS removed,
       min(submitted_at) < now() - $3::float8 * interval '1 day' AS more
FROM next JOIN job ON job.id = job_id
