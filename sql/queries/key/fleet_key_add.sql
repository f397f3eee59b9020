INSERT INTO fleet_key (public_key, secret_key) VALUES ($1::bytea, $2::bytea) ON CONFLICT DO NOTHING
