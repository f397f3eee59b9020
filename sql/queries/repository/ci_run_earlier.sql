-- The reports of a recent run of token $1's project $2 that ended in good order: of the command $3
-- if there is one.
SELECT output FROM result WHERE job_id IN (
    SELECT unnest(job_ids) FROM (
        SELECT job_ids
        FROM (SELECT * FROM ci_run WHERE token_id = $1::bigint AND project = $2::text
              ORDER BY id DESC LIMIT 50) AS recent
        WHERE cardinality(job_ids)
              = (SELECT count(*) FROM result WHERE job_id = ANY (job_ids) AND outcome = 'ok')
        ORDER BY command_hash = sha256($3::bytea) DESC, id DESC LIMIT 1) AS best)
ORDER BY job_id
