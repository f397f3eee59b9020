SELECT job.id, purpose, round, cached, outcome, error_message, output,
       array_to_string(warnings, E'\n') AS warnings, array_to_string(runtime, ' ') AS runtime
FROM patch_job JOIN job_detail AS job ON job.id = patch_job.job_id
WHERE patch_id = $1::bigint ORDER BY job.id
