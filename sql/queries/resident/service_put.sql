INSERT INTO service (name) VALUES ($1::text)
ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id
