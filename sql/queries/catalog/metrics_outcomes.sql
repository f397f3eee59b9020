-- In this and the other metrics, $1 is the reflex and $2 a version, or null for all.
SELECT outcome, count(*) AS count FROM result
WHERE job_kind = 'run' AND job_reflex = $1::bigint
  AND ($2::bigint IS NULL OR job_source = (SELECT source_id FROM version WHERE id = $2))
GROUP BY outcome ORDER BY count DESC, outcome
