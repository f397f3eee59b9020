SELECT sum(jobs) > 0 AS has_jobs FROM backlog
