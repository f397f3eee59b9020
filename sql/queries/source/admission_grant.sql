UPDATE queue SET awaits_source = NULL, timeout_ms = $2::bigint, memory_mb = $3::bigint
WHERE job_id = ANY ($1::bigint[])
