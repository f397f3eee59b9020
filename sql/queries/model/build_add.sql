INSERT INTO build (id, reflex_id, goal, tries_max)
VALUES ($1::bigint, $2::bigint, $3::text, $4::bigint)
