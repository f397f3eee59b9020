-- Gives the chunk whose hash is $1. If a token $2 is given, there is a row only if that token holds
-- the chunk.
SELECT data FROM chunk
WHERE hash = $1::bytea
  AND ($2::bigint IS NULL
       OR EXISTS (SELECT FROM chunk_holder WHERE hash = $1::bytea AND token_id = $2::bigint))
