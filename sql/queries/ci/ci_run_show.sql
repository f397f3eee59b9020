-- CI run $1, for the reader $2.
SELECT id, project, command, state, status, reason, tree, passed, failed, errors, skipped,
       submitted_by, submitted_at, finished_at, priority, group_name AS "group", untrusted,
       warnings, result, setup_cached AS _setup_cached, setup_seconds AS _setup_seconds,
       artifacts AS _artifacts, (SELECT base_commit FROM ci_run WHERE id = $1::bigint) AS commit,
       (SELECT trouble FROM flow JOIN project ON project.id = awaited_project_id
        WHERE flow.id = $1::bigint) AS held_by
FROM ci_run_detail WHERE id = $1::bigint AND may_read($2::bigint, token_id, audience)
