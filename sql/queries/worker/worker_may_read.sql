-- Returns a row if job $1 is leased to a worker with the key $2: whether chunk $3 is known to be
-- the job's, and whether the chunks of its files have been listed.
SELECT $3::bytea IN (SELECT payload_chunks(inputs) UNION ALL SELECT payload_chunks(content))
           OR EXISTS (SELECT FROM job_chunk_cache WHERE job_id = job.id AND hash = $3::bytea)
           AS is_its,
       EXISTS (SELECT FROM job_chunk_cache WHERE job_id = job.id) AS is_listed
FROM queue JOIN worker ON worker.id = queue.worker_id JOIN job ON job.id = queue.job_id
LEFT JOIN source ON source.id = job.source_id
WHERE queue.job_id = $1::bigint AND worker.key_id IS NOT DISTINCT FROM $2::bigint
