SELECT id, name, role FROM token WHERE secret_hash = $1::bytea AND revoked_at IS NULL
