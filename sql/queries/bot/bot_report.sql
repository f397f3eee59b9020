-- Stores $2 as the health of bot $1.
UPDATE bot SET health = $2::text::json, reported_at = now() WHERE id = $1::bigint
