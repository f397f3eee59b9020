-- CI run $1, for the reader $2.
SELECT id, project, command, state, status, reason, tree, passed, failed, errors, skipped,
       submitted_by, submitted_at, finished_at, warnings, result,
       EXISTS (SELECT FROM task WHERE flow_id = id AND purpose = 'shard') AS _has_started
FROM ci_run_detail WHERE id = $1::bigint AND may_read($2::bigint, token_id, audience)
