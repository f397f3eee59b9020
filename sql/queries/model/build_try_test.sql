UPDATE build_try SET source_id = $3::bigint, tests = $4::text, job_id = $5::bigint
WHERE build_id = $1::bigint AND number = $2::bigint
