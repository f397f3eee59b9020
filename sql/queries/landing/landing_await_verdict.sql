-- Landing $1 waits for the verdict of patch $2, or else for the same one as before. It has a place in
-- the line only with $3.
UPDATE landing
SET judged_id = coalesce($2::bigint, judged_id),
    place = CASE WHEN $3::bigint <> 0 THEN coalesce(place, nextval('landing_place')) END
WHERE id = $1::bigint
