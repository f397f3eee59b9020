-- Counts the queued jobs, the running jobs and the enrolled workers' keys. Queued jobs may be
-- millions, so their number is the total in `backlog` less the jobs in other states.
SELECT (SELECT coalesce(sum(jobs), 0)::bigint FROM backlog) - running
           - (SELECT count(*) FROM queue WHERE awaits_approval) AS queued,
       running, (SELECT count(*) FROM worker_key WHERE revoked_at IS NULL) AS enrolled
FROM (SELECT count(*) AS running FROM queue WHERE worker_id IS NOT NULL) AS leased
