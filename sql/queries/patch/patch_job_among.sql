SELECT job_id, patch_id FROM patch_job WHERE job_id = ANY ($1::bigint[]) LIMIT 1
