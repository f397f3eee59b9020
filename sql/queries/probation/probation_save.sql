-- The probation of version $1 has counted up to trust event $2, and has $3 passes and the suspects
-- $4. Given $5, that new flow is to try them.
WITH added AS (
    INSERT INTO probation_check (id, version_id, run_ids)
    SELECT $5::bigint, $1::bigint, $4::bigint[] WHERE $5::bigint IS NOT NULL
)
UPDATE probation
SET seen_event = $2::bigint, passes = $3::bigint, suspects = $4::bigint[], check_id = $5::bigint,
    state = CASE WHEN $3::bigint >= passes_needed THEN 'passed' ELSE state END,
    detail = CASE WHEN $3::bigint < passes_needed THEN detail END
WHERE version_id = $1::bigint
