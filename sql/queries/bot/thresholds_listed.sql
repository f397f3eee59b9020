-- Lists the bots that the thresholds file in force names.
SELECT json_object_keys(content -> 'bots') AS name
FROM (SELECT content FROM thresholds WHERE bot_id IS NULL ORDER BY version DESC LIMIT 1) AS file
