INSERT INTO cached_job (token_id, key, job_id) VALUES ($1::bigint, $2::bytea, $3::bigint)
ON CONFLICT (token_id, key) DO UPDATE SET job_id = excluded.job_id, made_at = excluded.made_at
