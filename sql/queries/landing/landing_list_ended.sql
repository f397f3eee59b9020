-- The $3 landings of project $1 that were the last to end, for the reader $2. One that was cancelled
-- because its patch was not accepted has never been in the queue, and is left out.
SELECT number, id, project, state, commit, reason, is_revert, bot, subject, position, waits_for,
       held_by, retest, clashed_with, clash_commit, tests, paths, flaky, requested_by, requested_at,
       finished_at, revert_reason, is_rewound
FROM landing_detail
WHERE finished_at IS NOT NULL AND project_id = $1::bigint
  AND may_read($2::bigint, token_id, audience)
  AND (state <> 'cancelled' OR (SELECT judged.state NOT IN ('failed', 'not_judged')
                                FROM flow AS judged WHERE judged.id = landing_detail.id))
ORDER BY finished_at DESC, number DESC LIMIT $3::bigint
