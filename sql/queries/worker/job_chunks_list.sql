INSERT INTO job_chunk_cache SELECT job_id, hash FROM job_chunk WHERE job_id = $1::bigint
ON CONFLICT DO NOTHING
