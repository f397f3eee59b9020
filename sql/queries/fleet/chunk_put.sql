-- Stores the chunk $1, or marks it as wanted again if retention had found it unused. ON CONFLICT DO
-- UPDATE would lock a chunk that many transactions put, so it is not used. The update comes first,
-- so that a chunk which retention removes at this very moment is stored again.
WITH given AS MATERIALIZED (SELECT sha256($1::bytea) AS hash), wanted_again AS (
    UPDATE chunk SET unused_since = NULL FROM given
    WHERE chunk.hash = given.hash AND unused_since IS NOT NULL
    RETURNING true
)
INSERT INTO chunk (hash, data) SELECT hash, $1::bytea FROM given
WHERE NOT EXISTS (TABLE wanted_again)
ON CONFLICT DO NOTHING
