INSERT INTO patch_job (patch_id, purpose, round, job_id, cached)
VALUES ($1::bigint, $2::text, $3::bigint, $4::bigint, $5::bigint <> 0)
