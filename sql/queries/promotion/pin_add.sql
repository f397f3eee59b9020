INSERT INTO pin (job_id, reflex_id, answer, added_by)
VALUES ($1::bigint, $2::bigint, $3::bytea, $4::bigint) ON CONFLICT DO NOTHING RETURNING job_id
