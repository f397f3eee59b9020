-- Flow $1 takes no step for $2 ms, unless somebody else is taking one now.
UPDATE flow SET put_off_until = now() + $2::bigint * interval '1 ms'
WHERE id = (SELECT id FROM flow WHERE id = $1::bigint FOR NO KEY UPDATE SKIP LOCKED)
