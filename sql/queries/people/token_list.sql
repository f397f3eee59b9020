-- Lists up to $2 tokens whose ids come after $1.
SELECT id, name, role, created_at, revoked_at FROM token WHERE id > $1::bigint
ORDER BY id LIMIT $2::bigint
