-- The unfinished jobs in each state, and the age of the oldest. The queued are counted as those that
-- are nothing else, since they may be millions.
WITH others (state, jobs, oldest) AS MATERIALIZED (
    SELECT 'inspecting', count(*), min(job_id) FROM queue WHERE awaits_source IS NOT NULL
    UNION ALL SELECT 'awaiting_approval', count(*), min(job_id) FROM queue WHERE awaits_approval
    UNION ALL SELECT 'running', count(*), min(job_id) FROM queue WHERE worker_id IS NOT NULL
)
SELECT state, jobs,
       coalesce((SELECT date_part('epoch', now() - submitted_at) FROM job WHERE id = oldest), 0)
           AS oldest_s
FROM (TABLE others
      UNION ALL
      SELECT 'queued', ((SELECT coalesce(sum(jobs), 0) FROM backlog) - sum(jobs))::bigint,
             (SELECT min(job_id) FROM queue WHERE state IN ('queued', 'last_attempt', 'spent'))
      FROM others) AS counted
