-- Gives the label of the version of the reflex named $1 whose source, or promoted file, has the
-- hash $2.
SELECT label FROM version
WHERE reflex_id = (SELECT id FROM reflex WHERE name = $1::text)
  AND (source_id = (SELECT id FROM source WHERE hash = $2::bytea) OR alias_hash = $2::bytea)
ORDER BY alias_hash IS NULL LIMIT 1
