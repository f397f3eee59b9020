SELECT job.id, job.inputs, job.environment, job.environment_files, job.timeout_ms, pin.answer
FROM pin JOIN job ON job.id = pin.job_id WHERE pin.reflex_id = $1::bigint ORDER BY pin.job_id
