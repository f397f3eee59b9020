-- For bot $1; or, if that is null, a file, whose bots are made known.
WITH listed AS (
    INSERT INTO bot (name)
    SELECT name FROM json_object_keys(CASE WHEN $1::bigint IS NULL THEN $2::text::json -> 'bots' END)
        AS name
    ORDER BY name ON CONFLICT DO NOTHING
)
INSERT INTO thresholds (bot_id, content, made_by) VALUES ($1::bigint, $2::text::json, $3::bigint)
RETURNING version
