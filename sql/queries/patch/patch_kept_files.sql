-- What the job of purpose $2 for patch $1 has kept, if it has finished.
SELECT files FROM patch_job JOIN result USING (job_id)
WHERE patch_id = $1::bigint AND purpose = $2::text ORDER BY round DESC LIMIT 1
