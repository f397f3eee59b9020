-- Stores the chunks whose lease still stands. A resent chunk is already there.
INSERT INTO log (job_id, attempt, sequence, stream, data)
SELECT given.job_id, given.attempt, sequence, stream, data
FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bytea[])
    AS given(worker_id, job_id, attempt, sequence, stream, data)
WHERE EXISTS (SELECT FROM queue WHERE job_id = given.job_id AND attempt = given.attempt
                                  AND worker_id IS NOT DISTINCT FROM given.worker_id OFFSET 0)
ON CONFLICT DO NOTHING
