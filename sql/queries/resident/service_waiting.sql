-- Lists up to $2 services that wait for a worker and whose labels worker $1 has, the longest
-- waiting first.
SELECT resident.id, needs, token_id
FROM resident JOIN token ON token.id = token_id
WHERE status = 'waiting' AND resumes_at <= now() AND revoked_at IS NULL
  AND needs <@ (SELECT offers FROM worker WHERE id = $1::bigint)
ORDER BY resumes_at LIMIT $2::bigint
