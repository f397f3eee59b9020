-- Returns a row if migration $1 is still to be applied.
INSERT INTO migration (name) VALUES ($1::text) ON CONFLICT DO NOTHING RETURNING name
