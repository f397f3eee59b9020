-- Stores the thresholds $2, made by token $3, as a new version for bot $1. If $1 is null they are a
-- whole file, and the bots that it lists are added too.
WITH listed AS (
    INSERT INTO bot (name)
    SELECT name FROM json_object_keys(CASE WHEN $1::bigint IS NULL THEN $2::text::json -> 'bots' END)
        AS name
    ORDER BY name ON CONFLICT DO NOTHING
)
INSERT INTO thresholds (bot_id, content, made_by) VALUES ($1::bigint, $2::text::json, $3::bigint)
RETURNING version
