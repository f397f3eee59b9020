DELETE FROM ci_run WHERE NOT EXISTS (SELECT FROM job WHERE job.id = job_ids[1])
