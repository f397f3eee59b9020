-- Given a token $2, there is a row only for a job that it may see.
SELECT id, kind, verified, inputs, submitted_at, finished_at,
       (SELECT name FROM token WHERE token.id = token_id) AS submitted_by,
       (SELECT needs FROM queue WHERE job_id = id) AS needs
FROM job_detail
WHERE id = $1::bigint AND kind <> 'inspect'
  AND (token_id = coalesce($2::bigint, token_id) OR judges_for(id, $2::bigint))
