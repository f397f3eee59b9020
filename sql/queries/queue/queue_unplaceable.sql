-- The waiting jobs that suit no worker, with what none of them offers. One that has only just left
-- still counts, since it may be restarting; and with no worker at all, everything waits.
WITH near AS MATERIALIZED (
    SELECT id, offers FROM worker
    WHERE EXISTS (SELECT FROM queue WHERE needs IS NOT NULL OR declined_by IS NOT NULL)
      AND (present OR seen_at > now() - lease)
), stuck AS MATERIALIZED (
    SELECT job_id, needs, CASE WHEN declined_by IS NOT NULL THEN fault END AS declined
    FROM queue
    WHERE (needs IS NOT NULL OR declined_by IS NOT NULL) AND state IN ('queued', 'last_attempt')
      AND EXISTS (SELECT FROM worker WHERE present)
      AND NOT EXISTS (SELECT FROM near WHERE suits(queue, near.id, near.offers))
    FOR UPDATE SKIP LOCKED
)
SELECT array_agg(job_id) AS jobs, declined, array_to_string(needs, ' ') AS needs,
       (SELECT string_agg(need, ' ') FROM unnest(needs) AS need
        WHERE NOT EXISTS (SELECT FROM near WHERE need = ANY (offers))) AS missing
FROM stuck GROUP BY stuck.needs, declined
