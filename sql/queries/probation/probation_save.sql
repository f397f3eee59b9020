-- The probation of version $1 has counted up to trust event $2, and has $3 passes and the suspects
-- $4. With $5, a new flow is to try them. That flow belongs to the fleet's owner, so it uses up no
-- caller's turns, and no bot may read it.
WITH added AS (
    INSERT INTO flow (type, token_id, audience)
    SELECT 'probation', id, '{}' FROM token WHERE name = 'owner' AND $5::bigint <> 0
    RETURNING id
), described AS (
    INSERT INTO probation_check (id, version_id, run_ids)
    SELECT id, $1::bigint, $4::bigint[] FROM added
)
UPDATE probation
SET seen_event = $2::bigint, passes = $3::bigint, suspects = $4::bigint[],
    check_id = (SELECT id FROM added),
    state = CASE WHEN $3::bigint >= passes_needed THEN 'passed' ELSE state END,
    detail = CASE WHEN $3::bigint < passes_needed THEN detail END
WHERE version_id = $1::bigint
