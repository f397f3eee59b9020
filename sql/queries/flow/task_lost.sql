-- The lost jobs of flow $1 whose checks have no verdict, with all that it takes to queue them again.
SELECT job.id, kind, reflex_id, source_id, tarball, job.files, environment, environment_files,
       requires, timeout_ms, memory_mb, processes_max, inputs, setup, hosts,
       array_to_string(audience, ' ') AS audience
FROM task JOIN job ON job.id = task.job_id JOIN result ON result.job_id = job.id
WHERE flow_id = $1::bigint AND outcome = 'lost'
  AND NOT EXISTS (SELECT FROM verdict WHERE verdict.flow_id = task.flow_id AND name = check_name)
ORDER BY job.id
