-- Gives the name and the role of token $1.
SELECT name, role FROM token WHERE id = $1::bigint
