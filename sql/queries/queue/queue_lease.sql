-- Leases the jobs $2 to the workers $1. For each job, $3 has the index in $1 of its worker. A job
-- that this worker has declined is left out. Returns what the workers need to run the jobs, by
-- worker and in order.
WITH leased AS (
    UPDATE queue
    SET worker_id = ($1::bigint[])[($3::bigint[])[array_position($2::bigint[], job_id)]],
        attempt = attempt + 1, leased_at = clock_timestamp()
    WHERE job_id = ANY ($2::bigint[])
      AND suits(queue, ($1::bigint[])[($3::bigint[])[array_position($2::bigint[], job_id)]], needs)
    RETURNING job_id, attempt, timeout_ms, memory_mb, needs, variables, secret_ids,
              array_position($2::bigint[], job_id) AS place
)
SELECT ($3::bigint[])[place] AS taker, job_id AS job, attempt, job.kind,
       (SELECT name FROM reflex WHERE id = reflex_id), source.content AS source, source.entry,
       source.files AS source_files,
       source.preload, job.inputs, job.files, leased.timeout_ms, leased.memory_mb,
       job.environment, job.environment_files, leased.needs,
       CASE WHEN source.requires <> ''
            THEN coalesce(held_packages(job_id, reflex_id, source_id), source.requires)
            ELSE job.requires END AS requires, job.tarball, job.processes_max,
       source.model, job.verified, leased.variables, job.setup, job.hosts,
       source.hosts AS declared_hosts, source.secrets AS declared_secrets,
       -- broker/ops/secret_lease.h puts in their values.
       CASE WHEN job.verified THEN source.secrets ELSE leased.secret_ids::text END AS secrets
FROM leased
CROSS JOIN LATERAL (SELECT * FROM job WHERE id = job_id OFFSET 0) AS job
LEFT JOIN LATERAL (SELECT * FROM source WHERE id = source_id OFFSET 0) AS source ON true
ORDER BY taker, place
