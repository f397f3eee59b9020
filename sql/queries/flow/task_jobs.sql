SELECT array_agg(job_id) AS jobs FROM task WHERE flow_id = $1::bigint
