-- A chunk is sent before anything refers to it. So one that is not in use is first marked, and goes
-- only if it is still marked and unused a day later. Sending it again takes the mark off.
WITH unused AS MATERIALIZED (
    SELECT hash FROM chunk EXCEPT SELECT hash FROM chunk_in_use
), marked AS (
    UPDATE chunk SET unused_since = now()
    WHERE unused_since IS NULL AND hash IN (SELECT hash FROM unused)
), spared AS (
    UPDATE chunk SET unused_since = NULL
    WHERE unused_since IS NOT NULL
      AND NOT EXISTS (SELECT FROM unused WHERE unused.hash = chunk.hash)
), removed AS (
    DELETE FROM chunk
    WHERE unused_since < now() - interval '1 day' AND hash IN (SELECT hash FROM unused)
    RETURNING hash
)
SELECT count(*) AS removed FROM removed
