-- Patch $1, for the reader $2. Its diff comes along with $3.
SELECT patch.id, 'patch' AS kind, bot.name AS bot, verdict, strategy, summary::text, lists,
       CASE WHEN $3::bigint <> 0 THEN diff END AS diff, terms::text AS thresholds,
       thresholds_version, token_name(token_id) AS submitted_by, submitted_at,
       project, base_commit, base_chosen_by, retest_of, held_by,
       decision, token_name(decided_by) AS decided_by, reason,
       override_reason IS NOT NULL AS forced, coalesce(terms ->> 'scrutiny', 'tests') AS scrutiny,
       (SELECT hidden_task.name FROM patch AS own JOIN hidden_task ON hidden_task.id = hidden_task_id
        WHERE own.id = patch.id) AS task
FROM patch_detail AS patch JOIN bot ON bot.id = patch.bot_id
WHERE patch.id = $1::bigint AND may_read($2::bigint, token_id, audience)
