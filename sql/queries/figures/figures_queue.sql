-- The unfinished jobs in each state, and the age of the oldest.
SELECT state, coalesce(jobs, 0) AS jobs,
       coalesce((SELECT date_part('epoch', now() - submitted_at) FROM job WHERE id = oldest), 0)
           AS oldest_s
FROM unnest('{inspecting, awaiting_approval, queued, running}'::text[]) AS state
LEFT JOIN (SELECT CASE WHEN state IN ('last_attempt', 'spent') THEN 'queued' ELSE state END AS state,
                  count(*) AS jobs, min(job_id) AS oldest
           FROM queue GROUP BY 1) AS counted USING (state)
