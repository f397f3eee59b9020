INSERT INTO request (token_id, id, reply, message_hash)
VALUES ($1::bigint, $2::bytea, $3::bytea, $4::bytea)
