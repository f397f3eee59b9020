-- An input is flaky if the same version, in the same environment, has both passed and failed on it.
WITH failed AS MATERIALIZED (
    SELECT DISTINCT job.reflex_id, source_id, coalesce(inputs, '') AS inputs
    FROM trust_event CROSS JOIN LATERAL (SELECT * FROM job WHERE id = job_id OFFSET 0) AS job
    WHERE delta < 0 AND recorded_at >= $1::timestamptz
      AND version_id IN (SELECT id FROM version WHERE passes > 0)
), tried AS (
    SELECT version_id, count(*) AS runs, count(*) FILTER (WHERE delta < 0) AS failures,
           max(job.id) FILTER (WHERE delta < 0) AS last_failure
    FROM (SELECT * FROM job
          WHERE (reflex_id, source_id, coalesce(inputs, '')) IN (TABLE failed) OFFSET 0) AS job
    CROSS JOIN LATERAL (SELECT * FROM trust_event WHERE job_id = job.id OFFSET 0) AS event
    WHERE recorded_at >= $1::timestamptz
    GROUP BY version_id, inputs, environment_files, verified
)
SELECT reflex.name AS reflex, version.label AS version, count(*) AS flaky_inputs,
       sum(runs)::bigint AS runs, sum(tried.failures)::bigint AS failures,
       round(100 * sum(tried.failures) / sum(runs), 1)::float8 AS failed_percent,
       max(last_failure) AS last_failed_run
FROM tried JOIN version ON version.id = version_id JOIN reflex ON reflex.id = version.reflex_id
WHERE tried.failures BETWEEN 1 AND runs - 1
GROUP BY reflex.name, version.label
ORDER BY sum(tried.failures) DESC, reflex.name, version.label LIMIT $2::bigint
