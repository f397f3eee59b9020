-- Gives resident $1.
SELECT * FROM resident_detail WHERE id = $1::bigint
