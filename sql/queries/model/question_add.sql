-- It is finished at once if there is a reason $4 to leave it out, and else expires in $5 s.
INSERT INTO question (purpose, subject_id, prompt, left_out, finished_at, expires_at)
VALUES ($1::text, $2::bigint, $3::text, $4::text, CASE WHEN $4::text IS NOT NULL THEN now() END,
        now() + $5::bigint * interval '1 s')
RETURNING id, finished_at IS NOT NULL AS finished, answer, left_out, false AS is_overdue
