-- Lists up to $3 trust events of reflex $1, newest first, starting below the number $2.
SELECT number, recorded_at, (SELECT label FROM version WHERE id = version_id) AS version, cause,
       delta, score, job_id AS run_id
FROM trust_event
WHERE reflex_id = $1::bigint AND number < coalesce($2::bigint, 9223372036854775807)
ORDER BY number DESC LIMIT $3::bigint
