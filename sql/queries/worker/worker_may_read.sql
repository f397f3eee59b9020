-- Returns a row if job $1 is leased to a worker that has the key $2. `is_its` says that chunk $3 is
-- known to belong to the job, and `is_listed` that job_chunks_list.sql has run for the job.
SELECT $3::bytea IN (SELECT payload_chunks(inputs) UNION ALL SELECT payload_chunks(content))
           OR EXISTS (SELECT FROM job_chunk_cache WHERE job_id = job.id AND hash = $3::bytea)
           AS is_its,
       EXISTS (SELECT FROM job_chunk_cache WHERE job_id = job.id) AS is_listed
FROM queue JOIN worker ON worker.id = queue.worker_id JOIN job ON job.id = queue.job_id
LEFT JOIN source ON source.id = job.source_id
WHERE queue.job_id = $1::bigint AND worker.key_id IS NOT DISTINCT FROM $2::bigint
