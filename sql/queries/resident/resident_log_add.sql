-- Adds chunk number $2 to the log of resident $1, and keeps only the latest $5 chunks.
WITH old AS (DELETE FROM resident_log
             WHERE resident_id = $1::bigint AND sequence <= $2::bigint - $5::bigint)
INSERT INTO resident_log (resident_id, sequence, stream, text)
VALUES ($1::bigint, $2::bigint, $3::text, $4::text) ON CONFLICT DO NOTHING
