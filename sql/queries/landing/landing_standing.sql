-- Where patch $1 stands with landing. `open_id` is its landing or its revert, if one is unfinished.
SELECT bot_id, (SELECT name FROM bot WHERE id = bot_id) AS bot, retest_of, is_on_branch,
       (SELECT coalesce(patch_verdict(state), 'still being judged') FROM flow WHERE id = patch.id)
           AS verdict,
       (SELECT name FROM project
        WHERE id = coalesce(landed.project_id, open.project_id, patch.project_id)) AS project,
       remote_version IS NOT NULL AS had_project,
       landed.id AS landed_id,
       (SELECT name FROM project WHERE id = landed.project_id) AS landed_on,
       EXISTS (SELECT FROM landing WHERE patch_id = patch.id AND reverts_id IS NOT NULL
                                     AND commit IS NOT NULL) AS is_reverted,
       open.id AS open_id, open.project_id AS open_project_id,
       nullif(open.judged_id, patch.id) AS open_retest_id
FROM patch
LEFT JOIN landing AS landed
    ON landed.patch_id = patch.id AND landed.reverts_id IS NULL AND landed.commit IS NOT NULL
LEFT JOIN landing AS open
    ON open.patch_id = patch.id AND (SELECT finished_at IS NULL FROM flow WHERE id = open.id)
WHERE patch.id = $1::bigint
