-- The job that token $1 has under the key $2, unless it went wrong. The workers' toolchains are not
-- in the key, so an entry lasts only a day.
SELECT job_id, files FROM cached_job LEFT JOIN result USING (job_id)
WHERE token_id = $1::bigint AND key = $2::bytea AND made_at > now() - interval '1 day'
  AND coalesce(outcome = 'ok', true)
