-- Stores the chunk $1, or marks it as wanted again if retention had found it unused. ON CONFLICT DO
-- UPDATE would lock a chunk that many transactions put, so it is not used.
WITH given AS MATERIALIZED (SELECT sha256($1::bytea) AS hash), wanted_again AS (
    UPDATE chunk SET unused_since = NULL FROM given
    WHERE chunk.hash = given.hash AND unused_since IS NOT NULL
)
INSERT INTO chunk (hash, data) SELECT hash, $1::bytea FROM given
ON CONFLICT DO NOTHING
