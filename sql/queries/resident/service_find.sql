SELECT * FROM resident_detail WHERE id = (SELECT resident_id FROM service WHERE name = $1::text)
