-- Counts the runs of reflex $1 by outcome. Here and in the other metrics, $2 is one version, or
-- null for all versions.
SELECT outcome, count(*) AS count FROM result
WHERE job_kind = 'run' AND job_reflex = $1::bigint
  AND ($2::bigint IS NULL OR job_source = (SELECT source_id FROM version WHERE id = $2))
GROUP BY outcome ORDER BY count DESC, outcome
