-- Sample $2 of resident $1, as it stands. The latest $3 are kept.
WITH old AS (DELETE FROM resident_sample
             WHERE resident_id = $1::bigint AND number <= $2::bigint - $3::bigint)
INSERT INTO resident_sample (resident_id, number, memory_bytes, cpu_percent, calls, errors, restarts)
SELECT id, $2::bigint, memory_bytes, cpu_percent, calls, errors, restarts
FROM resident WHERE id = $1::bigint AND memory_bytes IS NOT NULL
ON CONFLICT DO NOTHING
