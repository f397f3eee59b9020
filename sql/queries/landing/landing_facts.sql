-- Landing $1 and the verdict that it rests on, as its step needs them.
SELECT landing.project_id, stage, reverts_id IS NOT NULL AS is_revert, setbacks, parent_tarball,
       candidate_tarball, landing.diff, judged_id, (SELECT name FROM bot WHERE id = bot_id) AS bot,
       patch.tarball AS judged_tarball, patch.diff AS judged_diff, terms::text, must_pass::text,
       summary::text, lists, (SELECT labels FROM flow WHERE id = judged_id) AS labels
FROM landing LEFT JOIN patch ON patch.id = judged_id
WHERE landing.id = $1::bigint
