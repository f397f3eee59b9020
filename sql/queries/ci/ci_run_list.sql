-- A page of $4 CI runs for the reader $5, newest first, after the one with id $3. It may be narrowed
-- to the project $1 and the state $2.
SELECT id, project, command, state, status, reason, tree, passed, failed, errors, skipped,
       submitted_by, submitted_at, finished_at, priority, group_name AS "group", untrusted
FROM ci_run_detail
WHERE id < coalesce($3::bigint, 9223372036854775807) AND project = coalesce($1::text, project)
  AND state = coalesce($2::text, state) AND may_read($5::bigint, token_id, audience)
ORDER BY id DESC LIMIT $4::bigint
