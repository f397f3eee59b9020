-- Of the next $2 jobs after $1, locks those that ended $3 days ago.
WITH next AS MATERIALIZED (
    SELECT id, submitted_at FROM job WHERE id > $1::bigint ORDER BY id LIMIT $2::bigint
)
SELECT max(id) AS last, min(submitted_at) < now() - $3::float8 * interval '1 day' AS more,
       ARRAY(SELECT job.id FROM next JOIN job USING (id) JOIN result ON job_id = job.id
             WHERE finished_at < now() - $3::float8 * interval '1 day'
               AND NOT EXISTS (SELECT FROM kept_job WHERE kept_job.job_id = job.id)
             FOR UPDATE OF job SKIP LOCKED) AS jobs
FROM next
