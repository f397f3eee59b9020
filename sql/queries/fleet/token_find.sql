-- Gives the token that the secret with the hash $1 stands for. The secret may be the token's own, a
-- session's or a ticket's.
SELECT id, name, role, false AS is_session, false AS is_ticket FROM token
WHERE secret_hash = $1::bytea AND revoked_at IS NULL
UNION ALL
SELECT id, name, role, NOT is_ticket, is_ticket FROM session JOIN token ON token.id = token_id
WHERE session.secret_hash = $1::bytea AND expires_at > now() AND revoked_at IS NULL
LIMIT 1
