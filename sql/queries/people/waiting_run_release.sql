-- Lets run $1, which waited for approval, go to a worker.
UPDATE queue SET awaits_approval = false WHERE job_id = $1::bigint
