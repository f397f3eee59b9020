DELETE FROM template WHERE name = $1::text RETURNING name
