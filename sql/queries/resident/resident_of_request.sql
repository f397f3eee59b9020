SELECT * FROM resident_detail WHERE request_key = $1::bytea
