SELECT id, reflex_id, version_id, reflex, version, outcome, 'memory' = ANY (grants) AS real_memory,
       (SELECT created_by FROM reflex WHERE id = reflex_id) AS name_owner, answer_of(id) AS answer,
       (SELECT count(*) FROM pin WHERE pin.reflex_id = job_detail.reflex_id) AS pins,
       output IS NULL AND (SELECT logs_removed FROM result WHERE job_id = id) AS answer_is_gone
FROM job_detail WHERE id = $1::bigint AND kind = 'run' AND token_id = coalesce($2::bigint, token_id)
