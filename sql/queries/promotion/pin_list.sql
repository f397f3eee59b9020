-- A page of $3 pins after run $2: of the reflex named $1, or all; given a token $4, of its names.
SELECT job.id, job.reflex, job.version, job.environment AS env, job.inputs, pin.answer AS output,
       token.name AS added_by, pin.added_at
FROM pin
JOIN job_detail AS job ON job.id = pin.job_id
JOIN reflex ON reflex.id = pin.reflex_id
JOIN token ON token.id = pin.added_by
WHERE pin.job_id > $2::bigint AND reflex.name = coalesce($1::text, reflex.name)
  AND reflex.created_by = coalesce($4::bigint, reflex.created_by)
ORDER BY pin.job_id LIMIT $3::bigint
