-- The bots of the file that is in force.
SELECT json_object_keys(content -> 'bots') AS name
FROM (SELECT content FROM thresholds WHERE bot_id IS NULL ORDER BY version DESC LIMIT 1) AS file
