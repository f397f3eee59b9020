-- A page of $3 promotions of the reflex named $1, newest first, after the one with id $2. Given a
-- token $4, there are none unless the name is its own.
SELECT id, reflex, version, state, requested_by, requested_at FROM promotion_detail
WHERE reflex_id = (SELECT id FROM reflex
                   WHERE name = $1::text AND created_by = coalesce($4::bigint, created_by))
  AND id < coalesce($2::bigint, 9223372036854775807)
ORDER BY id DESC LIMIT $3::bigint
