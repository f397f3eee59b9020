UPDATE ci_run
SET reason = $2::text, status = $3::bigint, passed = $4::bigint, failed = $5::bigint,
    errors = $6::bigint, skipped = $7::bigint, result = $8::bytea, artifacts = $9::bytea,
    variables = NULL
WHERE id = $1::bigint
