-- Gives the id of the service named $1, and adds the service if it is new.
INSERT INTO service (name) VALUES ($1::text)
ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id
