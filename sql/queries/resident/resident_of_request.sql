-- Gives the resident that the request with the id $1 has made.
SELECT * FROM resident_detail WHERE request_key = $1::bytea
