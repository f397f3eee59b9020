-- The first of the ids $1 that no user's job has or, given a token $2, no job of that token.
SELECT id FROM unnest($1::bigint[]) AS wanted(id)
WHERE NOT EXISTS (SELECT FROM job WHERE job.id = wanted.id AND kind <> 'inspect'
                                    AND token_id = coalesce($2::bigint, token_id))
LIMIT 1
