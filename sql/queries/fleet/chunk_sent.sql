-- Records that token $1 has sent the chunk whose hash is $2, and so holds it.
INSERT INTO chunk_holder (hash, token_id) VALUES ($2::bytea, $1::bigint) ON CONFLICT DO NOTHING
