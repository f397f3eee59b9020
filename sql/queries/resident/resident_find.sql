-- Gives the resident whose UUID is $1.
SELECT * FROM resident_detail WHERE id = (SELECT id FROM resident WHERE uuid = $1::text::uuid)
