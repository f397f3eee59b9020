-- Records migration $1 as applied, and returns a row if it was not yet. The caller then applies it,
-- in the same transaction.
INSERT INTO migration (name) VALUES ($1::text) ON CONFLICT DO NOTHING RETURNING name
