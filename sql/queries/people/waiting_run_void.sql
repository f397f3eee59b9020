SELECT array_agg(id) AS jobs, void
FROM (SELECT id, void FROM queue JOIN waiting_run ON id = job_id
      WHERE awaits_approval AND void IS NOT NULL FOR UPDATE OF queue SKIP LOCKED) AS hopeless
GROUP BY void
