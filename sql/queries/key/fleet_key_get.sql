SELECT public_key, secret_key FROM fleet_key
