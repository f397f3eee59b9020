INSERT INTO chunk (hash, data) VALUES (sha256($1::bytea), $1::bytea) ON CONFLICT DO NOTHING
