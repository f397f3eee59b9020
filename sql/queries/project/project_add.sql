-- Adds the project named $1 for token $2. A name that is in use returns no row.
INSERT INTO project (name, created_by) VALUES ($1::text, $2::bigint)
ON CONFLICT DO NOTHING RETURNING id
