-- Gives the key pair that all brokers share.
SELECT public_key, secret_key FROM fleet_key
