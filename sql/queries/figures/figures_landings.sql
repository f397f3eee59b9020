-- The open landings in each state, and the age of the oldest. Those that wait for a person are
-- apart, since their age says nothing of the queue.
WITH unfinished AS MATERIALIZED (
    SELECT CASE waits_for WHEN 'approval' THEN 'awaiting_approval' ELSE state END AS state,
           requested_at
    FROM landing_detail WHERE finished_at IS NULL
)
SELECT state, count(requested_at) AS landings,
       coalesce(date_part('epoch', now() - min(requested_at)), 0) AS oldest_s
FROM unnest('{queued,testing,awaiting_approval}'::text[]) AS state
LEFT JOIN unfinished USING (state)
GROUP BY state ORDER BY state
