-- A page of $3 promotions of the reflex named $1 for the reader $4, newest first, after id $2.
SELECT id, reflex, version, state, requested_by, requested_at FROM promotion_detail
WHERE reflex_id = (SELECT id FROM reflex WHERE name = $1::text)
  AND id < coalesce($2::bigint, 9223372036854775807) AND may_read($4::bigint, token_id, audience)
ORDER BY id DESC LIMIT $3::bigint
