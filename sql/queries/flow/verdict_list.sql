-- The verdicts of flow $1, as users see them.
SELECT name, verdict, detail, evidence::text FROM verdict WHERE flow_id = $1::bigint
ORDER BY place, name
