-- A page of $4 landings for the reader $5, newest first, after the one with the number $3. It may be
-- narrowed to the project $1 and the state $2, which may also be `ended`.
SELECT number, id, project, state, commit, reason, is_revert, bot, subject, position, waits_for,
       held_by, retest, clashed_with, clash_commit, tests, paths, flaky, requested_by, requested_at,
       finished_at, revert_reason, is_rewound
FROM landing_detail
WHERE number < coalesce($3::bigint, 9223372036854775807) AND project = coalesce($1::text, project)
  AND (state = coalesce($2::text, state) OR $2::text = 'ended' AND finished_at IS NOT NULL)
  AND may_read($5::bigint, token_id, audience)
ORDER BY number DESC LIMIT $4::bigint
