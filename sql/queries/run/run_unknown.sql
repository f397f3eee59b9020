-- The first of the ids $1 that no user's job has.
SELECT id FROM unnest($1::bigint[]) AS wanted(id)
WHERE NOT EXISTS (SELECT FROM job WHERE job.id = wanted.id AND kind <> 'inspect') LIMIT 1
