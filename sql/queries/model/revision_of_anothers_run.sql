-- Returns a row if reflex $1 has been revised from a run that was not token $2's, or that retention
-- has removed.
SELECT FROM build
WHERE reflex_id = $1::bigint AND run_id IS NOT NULL
  AND NOT EXISTS (SELECT FROM job WHERE job.id = run_id AND job.token_id = $2::bigint)
LIMIT 1
