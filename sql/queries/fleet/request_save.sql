INSERT INTO request (token_id, id, reply) VALUES ($1::bigint, $2::bytea, $3::bytea)
