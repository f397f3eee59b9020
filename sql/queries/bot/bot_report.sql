UPDATE bot SET health = $2::text::json, reported_at = now() WHERE id = $1::bigint
