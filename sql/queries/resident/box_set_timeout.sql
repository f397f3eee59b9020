-- Lets box $1 live for $2 seconds from now.
UPDATE resident SET timeout_at = now() + $2::bigint * interval '1 s' WHERE id = $1::bigint
RETURNING timeout_at
