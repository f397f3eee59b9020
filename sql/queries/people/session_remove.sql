-- Ends the session or ticket whose secret has the hash $1. Returns a row if there was one.
DELETE FROM session WHERE secret_hash = $1::bytea RETURNING token_id
