-- Stores the reply $3 to request $2 of token $1, whose content has the hash $4, for a resend.
INSERT INTO request (token_id, id, reply, message_hash)
VALUES ($1::bigint, $2::bytea, $3::bytea, $4::bytea)
