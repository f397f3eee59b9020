SELECT * FROM resident_detail WHERE id = $1::bigint
