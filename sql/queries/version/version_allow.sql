UPDATE version SET allowed_at = clock_timestamp() WHERE id = $1::bigint AND allowed_at IS NULL
RETURNING id
