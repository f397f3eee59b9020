-- Leases the jobs $2 to worker $1, and returns what it needs to run them.
WITH leased AS (
    UPDATE queue SET worker_id = $1::bigint, attempt = attempt + 1, leased_at = clock_timestamp()
    WHERE job_id = ANY ($2::bigint[])
    RETURNING job_id, attempt, timeout_ms, memory_mb, needs
)
SELECT job.id AS job, leased.attempt, job.kind, reflex.name, source.content AS source, source.entry,
       source.preload, job.inputs, job.files, leased.timeout_ms, leased.memory_mb,
       job.environment, job.environment_files, leased.needs,
       coalesce(source.requires, job.requires) AS requires, job.tarball, job.processes_max,
       source.model
FROM leased
JOIN job ON job.id = leased.job_id
LEFT JOIN reflex ON reflex.id = job.reflex_id
LEFT JOIN source ON source.id = job.source_id
ORDER BY array_position($2::bigint[], job.id)
