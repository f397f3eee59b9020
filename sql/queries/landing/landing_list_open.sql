-- The open landings of project $1, in order. Those that are out of line come last.
SELECT number, id, project, state, commit, reason, is_revert, bot, subject, position, waits_for,
       held_by, retest, clashed_with, clash_commit, tests, paths, flaky, requested_by, requested_at,
       finished_at, revert_reason, is_rewound
FROM landing_detail WHERE finished_at IS NULL AND project_id = $1::bigint
ORDER BY position, number
