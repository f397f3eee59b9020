-- $4 and $7 are JSON arrays of strings. A run with no command gets its plan's, in
-- ci_run_note_plan.sql. A run with no tarball is on its project's branch.
INSERT INTO ci_run (id, project, names_project, command, tarball, is_surveyed, requirements,
                    packages, variables, shards, timeout_ms, memory_mb, priority, group_name,
                    is_untrusted, may_install, is_on_branch)
VALUES ($1::bigint, $2::text, $3::bigint <> 0,
        coalesce(texts($4::text::json), '{}'), $5::bytea, $6::bigint <> 0, texts($7::text::json),
        $8::text, $9::bytea, $10::bigint, $11::bigint, $12::bigint, $13::bigint, $14::text,
        $15::bigint <> 0, $16::bigint <> 0, $5::bytea IS NULL)
