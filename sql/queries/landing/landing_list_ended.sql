-- The $3 latest landings of project $1 that have ended, for the reader $2.
SELECT number, id, project, state, commit, reason, is_revert, bot, subject, position, waits_for,
       held_by, retest, clashed_with, clash_commit, tests, paths, flaky, requested_by, requested_at,
       finished_at, revert_reason
FROM landing_detail
WHERE finished_at IS NOT NULL AND project_id = $1::bigint
  AND may_read($2::bigint, token_id, audience)
ORDER BY number DESC LIMIT $3::bigint
