-- $4 is its audience: null, or the names of bots with spaces between them.
INSERT INTO flow (type, token_id, labels, audience)
VALUES ($1::text, $2::bigint, $3::text, string_to_array($4::text, ' '))
RETURNING id
