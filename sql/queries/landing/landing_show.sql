-- The landing of patch $1, or with $2 its revert, for the reader $3.
SELECT number, id, project, state, commit, reason, is_revert, bot, subject, position, waits_for,
       held_by, retest, clashed_with, clash_commit, tests, paths, flaky, requested_by, requested_at,
       finished_at, revert_reason, is_rewound
FROM landing_detail
WHERE id = $1::bigint AND is_revert = ($2::bigint <> 0) AND is_current
  AND may_read($3::bigint, token_id, audience)
