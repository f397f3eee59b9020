SELECT array_agg(job_id) AS jobs FROM queue WHERE awaits_source = $1::bigint
