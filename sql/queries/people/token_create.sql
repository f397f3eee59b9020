-- A revoked name comes back with a new secret and the same role, and keeps the reflexes it made.
INSERT INTO token (name, role, secret_hash, public_key)
VALUES ($1::text, $2::text, $3::bytea, $4::bytea)
ON CONFLICT (name) DO UPDATE
SET secret_hash = excluded.secret_hash, public_key = excluded.public_key, revoked_at = NULL
WHERE token.revoked_at IS NOT NULL AND token.role = excluded.role
RETURNING name, role
