-- Lists, in groups, the waiting jobs that no worker could run, with the needs that no worker
-- offers. A worker that has gone still counts for a day, unless it is revoked or has come back as
-- another. With no worker at all, every job waits. So does a job whose labels no worker has, since
-- the waiting job may be what makes an autoscaler start one.
WITH lately AS MATERIALIZED (
    SELECT id, offers, present, seen_at, lease, key_id,
           joined_at = max(joined_at) OVER (PARTITION BY key_id, host_of(name)) AS is_latest
    FROM worker
    WHERE EXISTS (SELECT FROM queue WHERE needs IS NOT NULL OR declined_by IS NOT NULL)
      AND seen_at > now() - interval '1 day'
), near AS MATERIALIZED (
    SELECT id, offers, labels_in(offers) AS labels FROM lately
    WHERE (present OR is_latest OR seen_at > now() - lease)
      AND NOT EXISTS (SELECT FROM worker_key WHERE id = key_id AND revoked_at IS NOT NULL)
), judged AS MATERIALIZED (
    SELECT lane_of(needs) AS lane
    FROM (SELECT DISTINCT needs FROM queue WHERE needs IS NOT NULL OR declined_by IS NOT NULL)
        AS kinds
    WHERE EXISTS (SELECT FROM near WHERE labels_in(needs) <@ labels)
), stuck AS MATERIALIZED (
    SELECT job_id, needs, CASE WHEN declined_by IS NOT NULL THEN fault END AS declined
    FROM queue
    WHERE (needs IS NOT NULL OR declined_by IS NOT NULL) AND state IN ('queued', 'last_attempt')
      AND EXISTS (SELECT FROM worker WHERE present)
      AND lane_of(needs) + 0 = ANY (ARRAY(SELECT lane FROM judged))
      AND NOT EXISTS (SELECT FROM near WHERE suits(queue, near.id, near.offers))
    FOR UPDATE SKIP LOCKED
)
SELECT array_agg(job_id) AS jobs, declined, array_to_string(needs, ' ') AS needs,
       (SELECT string_agg(need, ' ') FROM unnest(needs) AS need
        WHERE NOT EXISTS (SELECT FROM near WHERE need = ANY (offers))) AS missing
FROM stuck GROUP BY stuck.needs, declined
