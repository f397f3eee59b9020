DELETE FROM pin USING job_detail AS job WHERE job_id = $1::bigint AND job.id = job_id
RETURNING job.version_id, job.reflex, job.version
