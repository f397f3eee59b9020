-- Adds patch $1, which judges the diff of patch $2 on the branch of project $5, by the terms $3 of
-- version $4. It takes an attempt at its task only with $6. A task that has been replaced gives way
-- to its successor.
INSERT INTO patch (id, retest_of, bot_id, diff, roi_before, roi_after, terms, thresholds_version,
                   policy_state, must_pass, hidden_task_id, returns_attempt, project_id,
                   remote_version, is_on_branch, message)
SELECT $1::bigint, id, bot_id, diff, roi_before, roi_after, $3::text::json, $4::bigint,
       policy_state, must_pass,
       coalesce((SELECT current.id FROM hidden_task AS own JOIN hidden_task AS current USING (name)
                 WHERE own.id = hidden_task_id AND current.removed_at IS NULL), hidden_task_id),
       $6::bigint = 0, $5::bigint, (SELECT remote_version FROM project WHERE id = $5::bigint), true,
       message
FROM patch WHERE id = $2::bigint
