-- The fleet has failed to run the export job of landing $1.
UPDATE landing SET setbacks = setbacks + 1 WHERE id = $1::bigint
