-- Removes secret $1.
DELETE FROM secret WHERE id = $1::bigint
