-- What a retest takes from patch $1, and whether token $2, which wants the retest, is a bot's.
SELECT id, bot_id, (SELECT name FROM bot WHERE id = bot_id) AS bot, terms ->> 'scrutiny' AS scrutiny,
       (SELECT name FROM hidden_task WHERE id = hidden_task_id) AS task,
       (SELECT role = 'bot' FROM token WHERE id = $2::bigint) AS is_for_bot
FROM patch WHERE id = $1::bigint
