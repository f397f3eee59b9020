-- The check of version $1 has ended. It leaves the probation in the state $2, with the suspects $3.
-- An open probation is given a detail $4 only for a doubt.
UPDATE probation
SET check_id = NULL, state = $2::text, suspects = $3::bigint[], detail = coalesce($4::text, detail),
    has_doubt = has_doubt OR ($2::text = 'open' AND $4::text IS NOT NULL)
WHERE version_id = $1::bigint
