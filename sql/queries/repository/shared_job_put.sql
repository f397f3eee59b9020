INSERT INTO shared_job (key, job_id) VALUES ($1::bytea, $2::bigint)
ON CONFLICT (key) DO UPDATE SET job_id = excluded.job_id, made_at = excluded.made_at
