-- Landing $1, and patch $2, whose verdict it has waited for.
SELECT landing.project_id, landing.project, requested_by, place IS NOT NULL AS was_in_line,
       (SELECT name FROM bot WHERE id = bot_id) AS bot, is_on_branch,
       retest_of IS NOT NULL AS is_retest, lists
FROM landing, patch WHERE landing.id = $1::bigint AND patch.id = $2::bigint
