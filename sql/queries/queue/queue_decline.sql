-- Takes job $2 (attempt $3) back from worker $1, which cannot provide its packages for the reason
-- $4. That spends no attempt. `has_hope` says whether another worker is left to try.
UPDATE queue SET worker_id = NULL, declined_by = declined_by || $1::bigint, fault = $4::text
WHERE job_id = $2::bigint AND attempt = $3::bigint AND worker_id IS NOT DISTINCT FROM $1::bigint
RETURNING ARRAY[job_id] AS jobs, cancel_reason IS NOT NULL AS is_cancelled,
          EXISTS (SELECT FROM worker WHERE present AND suits(queue, id, offers)) AS has_hope
