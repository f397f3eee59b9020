-- Up to $3 of the unfinished jobs that token $1 has submitted with the key $2. Each kind is named so
-- that the index of keys can be used.
SELECT id FROM job
WHERE token_id = $1::bigint AND kind = ANY (ARRAY['run', 'test', 'simulate'])
  AND verified = ANY (ARRAY[false, true]) AND key = $2::text
  AND EXISTS (SELECT FROM queue WHERE job_id = job.id OFFSET 0)
LIMIT $3::bigint
