-- The first of the ids $1 that is not that of a job which the reader $2 may read.
SELECT id FROM unnest($1::bigint[]) AS wanted(id)
WHERE NOT EXISTS (SELECT FROM job WHERE job.id = wanted.id AND kind <> 'inspect'
                                    AND may_read($2::bigint, token_id, audience))
LIMIT 1
