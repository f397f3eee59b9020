-- Stores the brokers' key pair, unless the fleet has one already.
INSERT INTO fleet_key (public_key, secret_key) VALUES ($1::bytea, $2::bytea) ON CONFLICT DO NOTHING
