UPDATE queue SET awaits_approval = false WHERE job_id = $1::bigint
