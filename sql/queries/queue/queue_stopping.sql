-- Gives the last of the jobs $1 that is cancelled and whose worker has yet to report on it.
SELECT max(job_id) AS job_id FROM queue WHERE job_id = ANY ($1::bigint[]) AND cancel_reason IS NOT NULL
