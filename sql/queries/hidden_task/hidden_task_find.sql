-- The task named $1, with the attempts that bot $2 has used on it. The caller holds the bot's lock,
-- so no other patch of that bot can be on its way in.
SELECT id, attempts,
       (SELECT count(*) FROM hidden_attempt
        WHERE hidden_task_id = hidden_task.id AND bot_id = $2::bigint) AS used
FROM hidden_task WHERE name = $1::text AND removed_at IS NULL
