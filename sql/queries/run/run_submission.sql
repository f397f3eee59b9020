-- Job $1, for the reader $2.
SELECT id, kind, verified, inputs, submitted_at, finished_at,
       (SELECT name FROM token WHERE token.id = token_id) AS submitted_by,
       (SELECT needs FROM queue WHERE job_id = id) AS needs
FROM job_detail
WHERE id = $1::bigint AND kind <> 'inspect' AND may_read($2::bigint, token_id, audience)
