-- The evidence jobs of flow $1, newest first, with all that it takes to queue them again. A copy
-- has no audience but its own token.
SELECT kind, reflex_id, source_id, tarball, files, environment, environment_files, requires,
       timeout_ms, memory_mb, processes_max, inputs, setup, hosts, NULL::text AS audience
FROM task JOIN job ON job.id = task.job_id
WHERE flow_id = $1::bigint AND kind IN ('evidence', 'reflex_evidence')
ORDER BY job.id DESC
