-- The next $2 runs that the probation of version $1 has yet to count. $3 is the usual time limit.
-- A failure is left out if its inputs are gone, or if its caller had cut its time short.
SELECT number, job_id, outcome = 'ok' AS has_passed
FROM probation_run
WHERE version_id = $1::bigint AND (outcome = 'ok' OR is_kept)
  AND (outcome = 'timeout'
       AND timeout_ms < (SELECT coalesce(source.timeout_ms, $3::bigint)
                         FROM version JOIN source ON source.id = source_id
                         WHERE version.id = $1::bigint)) IS NOT TRUE
ORDER BY number LIMIT $2::bigint
