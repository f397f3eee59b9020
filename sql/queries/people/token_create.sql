-- Adds the token named $1 with the role $2. A revoked token of that name and role comes back with
-- the new secret, and keeps the reflexes that it made. The local bot, which has no secret at first,
-- is given one in the same way. Otherwise a name in use returns no row.
INSERT INTO token (name, role, secret_hash, public_key)
VALUES ($1::text, $2::text, $3::bytea, $4::bytea)
ON CONFLICT (name) DO UPDATE
SET secret_hash = excluded.secret_hash, public_key = excluded.public_key, revoked_at = NULL
WHERE (token.revoked_at IS NOT NULL OR token.secret_hash IS NULL AND token.role = 'bot')
  AND token.role = excluded.role
RETURNING name, role
