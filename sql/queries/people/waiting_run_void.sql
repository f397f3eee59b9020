-- Locks the runs that wait for an approval which can no longer be given, and groups them by the
-- reason.
SELECT array_agg(job_id) AS jobs, void
FROM (SELECT job_id, void
      FROM queue, LATERAL (SELECT void FROM waiting_run WHERE id = job_id OFFSET 0) AS run
      WHERE awaits_approval AND void IS NOT NULL FOR UPDATE OF queue SKIP LOCKED) AS hopeless
GROUP BY void
