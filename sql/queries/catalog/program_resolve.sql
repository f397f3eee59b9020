-- Gives the ids of the reflex and the source for each pair of a name in $1 and a hash in $2. A
-- promoted file stands for the source that was judged. With $3, a name stands for the version that
-- it serves, if it has one. $4 is the caller's token if that is a bot's.
SELECT reflex.id AS reflex_id, reflex.created_by, source.id AS source_id, inspected,
       has_sent($4::bigint, source.id) AS sent_it
FROM unnest($1::text[], $2::bytea[]) WITH ORDINALITY AS given(name, hash, place)
LEFT JOIN reflex ON reflex.name = given.name
LEFT JOIN LATERAL (
    SELECT id, inspected FROM source WHERE id = coalesce(
        (SELECT source_id FROM version WHERE $3::bigint <> 0 AND id = reflex.serving_id),
        (SELECT source_id FROM version
         WHERE reflex_id = reflex.id AND alias_hash = given.hash ORDER BY id DESC LIMIT 1),
        (SELECT id FROM source WHERE hash = given.hash))
    OFFSET 0) AS source ON true
ORDER BY place
