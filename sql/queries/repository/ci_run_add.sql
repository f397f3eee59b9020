INSERT INTO ci_run (token_id, project, command_hash, job_ids)
VALUES ($1::bigint, $2::text, sha256($3::bytea), $4::bigint[])
