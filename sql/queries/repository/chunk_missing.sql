-- The places, from 0, of those of the hashes $1 that no chunk has, or that retention may remove.
SELECT place - 1 AS place FROM unnest($1::bytea[]) WITH ORDINALITY AS asked(hash, place)
WHERE NOT EXISTS (SELECT FROM chunk WHERE chunk.hash = asked.hash AND unused_since IS NULL)
ORDER BY place
