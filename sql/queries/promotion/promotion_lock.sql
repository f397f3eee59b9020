-- Whoever changes a promotion or the versions of a reflex first locks that reflex.
SELECT FROM reflex WHERE id = (SELECT reflex_id FROM promotion WHERE id = $1::bigint)
FOR NO KEY UPDATE
