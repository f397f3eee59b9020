-- Returns a row if the reader $2 may read patch $1.
SELECT FROM flow
WHERE id = $1::bigint AND type = 'patch' AND may_read($2::bigint, token_id, audience)
