-- Gives the key of the host URL for port $3 of box $2. If the port has no key yet, it gets $1.
INSERT INTO box_port (key, resident_id, port) VALUES ($1::text, $2::bigint, $3::bigint)
ON CONFLICT (resident_id, port) DO UPDATE SET port = excluded.port RETURNING key
