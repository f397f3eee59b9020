-- The verdicts of flow $1, which is a landing or the patch that one rests on.
SELECT name, verdict, is_waived, detail, evidence::text FROM verdict WHERE flow_id = $1::bigint
ORDER BY place
