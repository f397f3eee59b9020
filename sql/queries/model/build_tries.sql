SELECT number, job_id AS job, problem FROM build_try WHERE build_id = $1::bigint ORDER BY number
