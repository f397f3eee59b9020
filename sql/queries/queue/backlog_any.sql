-- Says whether any job is unfinished. Triggers on `queue` count each token's unfinished jobs in
-- `backlog`, with a row for each connection so that writers share no lock.
SELECT sum(jobs) > 0 AS has_jobs FROM backlog
