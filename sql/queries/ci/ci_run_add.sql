-- $3 and $6 are JSON arrays of strings.
INSERT INTO ci_run (id, project, command, tarball, is_surveyed, requirements, packages, variables,
                    shards, timeout_ms, memory_mb)
VALUES ($1::bigint, coalesce($2::text, ''), texts($3::text::json), $4::bytea, $5::bigint <> 0,
        texts($6::text::json), $7::text, $8::bytea, $9::bigint, $10::bigint, $11::bigint)
