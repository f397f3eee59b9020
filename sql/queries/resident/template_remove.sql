-- Removes the template named $1. Returns a row if there was one.
DELETE FROM template WHERE name = $1::text RETURNING name
