-- A person lets through what waits in flow $1. Given the text $2, that person also lets through
-- what has failed, and the text is added to its detail.
UPDATE verdict
SET is_waived = true,
    detail = CASE WHEN verdict = 'failed' THEN detail || E'\n' || $2::text ELSE detail END
WHERE flow_id = $1::bigint AND NOT is_waived
  AND (verdict = 'waiting' OR (verdict = 'failed' AND $2::text IS NOT NULL))
