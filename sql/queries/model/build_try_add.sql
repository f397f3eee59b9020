INSERT INTO build_try (build_id, number, question_id) VALUES ($1::bigint, $2::bigint, $3::bigint)
