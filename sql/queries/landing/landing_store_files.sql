-- The export job of landing $1 has saved the files $2.
UPDATE landing SET stage = 'ready', files = $2::bytea, setbacks = 0 WHERE id = $1::bigint
