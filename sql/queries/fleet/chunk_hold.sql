-- Records that token $1 holds the chunks of the payloads $2, and so may read them.
INSERT INTO chunk_holder (hash, token_id)
SELECT hash, $1::bigint FROM chunk
WHERE hash = ANY (ARRAY(SELECT payload_chunks(payload) FROM unnest($2::bytea[]) AS payload))
ORDER BY hash ON CONFLICT DO NOTHING
