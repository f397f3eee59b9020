-- The approval of patch $3 lets the check $2 of retest $1 through, whose detail gains the text $4.
WITH waived AS (
    UPDATE verdict SET is_waived = true, detail = detail || E'\n' || $4::text
    WHERE flow_id = $1::bigint AND name = $2::text
)
UPDATE flow
SET (decision, decided_by, reason) = (SELECT decision, decided_by, reason FROM flow
                                      WHERE id = $3::bigint)
WHERE id = $1::bigint AND decision IS NULL
