-- The suite that token $2 may have reflex $1 promoted by, and the environment of that. A bot gets
-- its own latest. A person gets any person's latest, or else that of the bot that made the reflex.
SELECT files, environment, environment_files
FROM job JOIN token AS sender ON sender.id = job.token_id, token AS asker
WHERE kind = 'test' AND reflex_id = $1::bigint AND asker.id = $2::bigint
  AND CASE WHEN asker.role = 'bot' THEN sender.id = asker.id
           ELSE sender.role <> 'bot'
                OR sender.id = (SELECT created_by FROM reflex WHERE id = $1::bigint) END
ORDER BY sender.role = 'bot', job.id DESC LIMIT 1
