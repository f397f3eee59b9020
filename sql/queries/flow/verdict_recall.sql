-- The verdicts of flow $1, as its next step needs them.
SELECT name, verdict, is_waived, detail, (evidence -> 'reasons')::text AS reasons,
       (evidence -> 'not_checked')::text AS not_checked
FROM verdict WHERE flow_id = $1::bigint
