-- Ends the open probation of reflex $1 for the reason $2, unless its runs have passed it already.
UPDATE probation
SET (state, passes, detail) = (
        SELECT CASE WHEN state = 'passed' THEN 'passed' ELSE 'ended' END, passes,
               CASE WHEN state <> 'passed' THEN $2::text END
        FROM probation_detail WHERE version_id = probation.version_id),
    check_id = NULL
WHERE reflex_id = $1::bigint AND state = 'open'
RETURNING state
