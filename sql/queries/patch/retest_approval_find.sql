-- What a person was shown when they let the check $2 through in the original of retest $1. There is
-- no row if the original was for another project, URL or branch, or if a person has since denied
-- another of its retests.
SELECT original.id, original.lists, evidence::text, token_name(shown.decided_by) AS approver,
       original.summary -> 'before' ->> 'tree' AS base, base_chosen_by = 'bot' AS bot_chose_base
FROM patch AS retest
JOIN patch AS original ON original.id = retest.retest_of
JOIN patch_detail AS shown ON shown.id = original.id
JOIN verdict ON flow_id = original.id AND name = $2::text
WHERE retest.id = $1::bigint AND is_waived AND decision = 'approved'
  AND (original.remote_version IS NULL
       OR (original.project_id, original.remote_version)
          = (retest.project_id, retest.remote_version))
  AND NOT EXISTS (SELECT FROM landing JOIN flow AS earlier ON earlier.id = judged_id
                  WHERE patch_id = original.id AND earlier.decision = 'denied')
