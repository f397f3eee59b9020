SELECT id, name, role, revoked_at IS NOT NULL AS revoked FROM token WHERE name = $1::text
