-- The lock keeps retention from removing the run meanwhile.
INSERT INTO pin (job_id, reflex_id, answer, added_by)
SELECT id, $2::bigint, $3::bytea, $4::bigint FROM job WHERE id = $1::bigint FOR KEY SHARE
ON CONFLICT DO NOTHING RETURNING job_id
