-- Gives landing $1 a new candidate, or none, and the stage $2. Its flow is parked unless that stage
-- is `testing`. $10 and $11 are the bounds of its bisection, if it has one.
WITH placed AS (
    UPDATE landing
    SET stage = $2::text, parent = $3::text, parent_tarball = $4::bytea, candidate = $5::text,
        candidate_tarball = $6::bytea, diff = $7::bytea, made_at = to_timestamp($8::bigint),
        failure = $9::text::json, good = $10::text, bad = $11::text, setbacks = 0,
        candidates = candidates + ($5::text IS NOT NULL AND $11::text IS NULL)::int
    WHERE id = $1::bigint
    RETURNING project_id
)
UPDATE flow
SET awaited_project_id = CASE WHEN $2::text <> 'testing' THEN (SELECT project_id FROM placed) END,
    put_off_until = NULL
WHERE id = $1::bigint
