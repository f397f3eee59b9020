-- What the hidden tests showed of patch $1. It is only for operators.
SELECT patch.id, bot.name AS bot, hidden_task.name AS task, hidden_result::text AS result
FROM patch JOIN bot ON bot.id = bot_id LEFT JOIN hidden_task ON hidden_task.id = hidden_task_id
WHERE patch.id = $1::bigint
