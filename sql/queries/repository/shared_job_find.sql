-- The job with key $1, unless it went wrong. The toolchains are not in the key, so it lasts a day.
SELECT job_id FROM shared_job LEFT JOIN result USING (job_id)
WHERE key = $1::bytea AND made_at > now() - interval '1 day' AND coalesce(outcome = 'ok', true)
