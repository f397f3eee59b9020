-- Landing $1 rests on patch $2, which has been accepted on the branch.
UPDATE landing
SET stage = 'exporting', judged_id = $2::bigint, place = coalesce(place, nextval('landing_place'))
WHERE id = $1::bigint
