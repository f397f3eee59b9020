-- Gives a row for each secret that the version of the run $1 declares. The name of one that has
-- been removed since the run was queued is null.
SELECT secret.name, sealed, job.reflex_id, reflex.name AS reflex,
       job.verified AND job.kind = 'run' AND version.state = 'verified' AS may_use
FROM job
JOIN reflex ON reflex.id = job.reflex_id
JOIN source ON source.id = job.source_id
LEFT JOIN version ON version.reflex_id = job.reflex_id AND version.source_id = job.source_id
CROSS JOIN string_to_table(source.secrets, ' ') AS declared(name)
LEFT JOIN secret ON secret.reflex_id = job.reflex_id AND secret.name = declared.name
WHERE job.id = $1::bigint
