-- The jobs that wait for those of the sources $1 that are inspected, grouped by all that decides
-- whether they may run.
SELECT waiting.*, reflex.name, reflex.created_by = token.id AS owns_name, token.role,
       token.name AS submitter, source.refusal_type, source.refusal, source.declared_version,
       source.timeout_ms AS declared_timeout_ms, source.memory_mb AS declared_memory_mb,
       source.from_bot, source.uses_memory, source.binaries, version.id, version.label,
       version.state, version.quarantine_reason, version.classification, version.own_class,
       source.hosts, source.secrets,
       version.allowed_at IS NOT NULL AS network_allowed, source.uses_model,
       version.model_allowed_at IS NOT NULL AS model_allowed
FROM source
CROSS JOIN LATERAL (
    SELECT job.reflex_id, job.source_id, job.token_id, job.kind, job.verified, job.timeout_ms,
           array_agg(job.id) AS jobs, count(*) AS count, min(job.id) AS first,
           bool_or(needs IS NOT NULL) AS has_labels
    FROM queue CROSS JOIN LATERAL (SELECT * FROM job WHERE id = job_id OFFSET 0) AS job
    WHERE queue.awaits_source = source.id
    GROUP BY 1, 2, 3, 4, 5, 6) AS waiting
JOIN reflex ON reflex.id = waiting.reflex_id
JOIN token ON token.id = waiting.token_id
LEFT JOIN version ON version.reflex_id = reflex.id AND version.source_id = source.id
WHERE source.id = ANY ($1::bigint[]) AND source.inspected
ORDER BY first
