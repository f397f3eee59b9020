-- Adds a session of token $2 with the secret's hash $1, which lasts $4 seconds. With $3 it is a
-- ticket. Each secret has its own rate of requests, so the token keeps only its latest $5 other
-- sessions.
WITH dropped AS (
    DELETE FROM session WHERE secret_hash IN (
        SELECT secret_hash FROM session WHERE token_id = $2::bigint
        ORDER BY expires_at DESC OFFSET $5::bigint)
)
INSERT INTO session (secret_hash, token_id, is_ticket, expires_at)
VALUES ($1::bytea, $2::bigint, $3::bigint <> 0, now() + $4::bigint * interval '1 s')
RETURNING expires_at
