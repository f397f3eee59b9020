-- Lists the chunks of job $1's files in job_chunk_cache, so that worker_may_read.sql need not read
-- the job's trees for each chunk.
INSERT INTO job_chunk_cache
SELECT job_id, hash FROM job_chunk WHERE job_id = $1::bigint
UNION ALL SELECT job.id, tree_chunks(source.files)
          FROM job JOIN source ON source.id = job.source_id WHERE job.id = $1::bigint
ON CONFLICT DO NOTHING
