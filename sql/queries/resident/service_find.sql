-- Gives the latest resident of the service named $1.
SELECT * FROM resident_detail WHERE id = (SELECT resident_id FROM service WHERE name = $1::text)
