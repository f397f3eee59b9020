-- Gives the layers of thresholds that are in force for the bot named $1: the file's default, the
-- file's entry for the bot, and what has been set for it.
SELECT (file.content -> 'default')::text AS file_default,
       (file.content -> 'bots' -> $1::text)::text AS file_bot, own.content::text AS set,
       coalesce(greatest(file.version, own.version), 0) AS version,
       file.version IS NOT NULL AS has_file
FROM (SELECT) AS one
LEFT JOIN (SELECT * FROM thresholds WHERE bot_id IS NULL ORDER BY version DESC LIMIT 1) AS file
    ON true
LEFT JOIN (SELECT * FROM thresholds WHERE bot_id = (SELECT id FROM bot WHERE name = $1::text)
           ORDER BY version DESC LIMIT 1) AS own ON true
