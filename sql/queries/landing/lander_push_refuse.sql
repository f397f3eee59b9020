-- The remote has refused the commits $2 of the landings $1.
UPDATE landing_push SET is_refused = true
WHERE landing_id = ANY ($1::bigint[]) AND commit = ANY ($2::text[])
