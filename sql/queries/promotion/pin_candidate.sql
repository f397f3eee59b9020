-- Run $1, with all that it takes to repeat it. The reader $2 must be one that may read it.
SELECT id, run.reflex_id, version_id, reflex, version, outcome, wall_ms, job.source_id, job.inputs,
       job.timeout_ms, job.environment, job.environment_files,
       'memory' = ANY (grants) AS real_memory, array_to_string(grants, ' ') AS needs,
       (SELECT created_by FROM reflex WHERE id = run.reflex_id) AS name_owner,
       answer_of(run.id) AS answer,
       (SELECT count(*) FROM pin WHERE pin.reflex_id = run.reflex_id) AS pins,
       EXISTS (SELECT FROM pin WHERE job_id = run.id) AS is_pinned,
       output IS NULL AND (SELECT logs_removed FROM result WHERE job_id = run.id) AS answer_is_gone
FROM job_detail AS run JOIN job USING (id)
WHERE id = $1::bigint AND run.kind = 'run' AND may_read($2::bigint, run.token_id, run.audience)
