-- Given a token $2, there is a row only for a patch of the bot that has its name.
-- Its diff comes along with $3.
SELECT patch.id, 'patch' AS kind, bot.name AS bot, verdict, strategy, summary::text, lists,
       CASE WHEN $3::bigint <> 0 THEN diff END AS diff, terms::text AS thresholds,
       thresholds_version, submitter.name AS submitted_by, submitted_at,
       decider.name AS decided_by, reason
FROM patch
JOIN bot ON bot.id = patch.bot_id
JOIN token AS submitter ON submitter.id = patch.token_id
LEFT JOIN token AS decider ON decider.id = patch.decided_by
WHERE patch.id = $1::bigint
  AND ($2::bigint IS NULL OR bot.name = (SELECT name COLLATE "C" FROM token WHERE id = $2::bigint))
