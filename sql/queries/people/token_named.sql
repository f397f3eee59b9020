-- Gives the token named $1, even if it is revoked.
SELECT id, name, role, revoked_at IS NOT NULL AS revoked FROM token WHERE name = $1::text
