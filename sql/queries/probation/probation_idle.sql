-- The probation of version $1, if it is open and no check is under way. It has a row for each of
-- its suspects, or one row if there is none.
SELECT passes, passes_needed, seen_event, suspect
FROM probation LEFT JOIN LATERAL unnest(suspects) WITH ORDINALITY AS listed(suspect, place) ON true
WHERE version_id = $1::bigint AND state = 'open' AND check_id IS NULL
ORDER BY place
