-- In this and the other metrics, $1 is the reflex and $2 a version, or null for all.
SELECT outcome, count(*) AS count FROM job_detail
WHERE kind = 'run' AND reflex_id = $1::bigint AND ($2::bigint IS NULL OR version_id = $2)
  AND outcome IS NOT NULL
GROUP BY outcome ORDER BY count DESC, outcome
