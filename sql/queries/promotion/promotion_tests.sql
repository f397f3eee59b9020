-- Given a token $2, there is a row only for a promotion that it asked for.
SELECT tests AS files FROM promotion
WHERE id = $1::bigint AND requested_by = coalesce($2::bigint, requested_by)
