SELECT (SELECT id FROM reflex WHERE reflex.name = given.name) AS reflex_id,
       (SELECT id FROM source WHERE source.hash = given.hash) AS source_id
FROM unnest($1::text[], $2::bytea[]) WITH ORDINALITY AS given(name, hash, place)
ORDER BY place
