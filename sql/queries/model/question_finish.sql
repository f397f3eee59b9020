UPDATE question
SET finished_at = now(), model = $2::text, answer = $3::text, left_out = $4::text,
    tokens = $5::bigint
WHERE id = $1::bigint AND finished_at IS NULL
