-- Locks and lists the jobs that have no attempt left.
SELECT ARRAY[job_id] AS jobs, job_id, job.kind, spent, fault, array_to_string(needs, ' ') AS needs
FROM queue JOIN job ON job.id = queue.job_id
WHERE state = 'spent' ORDER BY job_id FOR UPDATE OF queue SKIP LOCKED
