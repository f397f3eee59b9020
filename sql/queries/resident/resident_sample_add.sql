-- Stores the present figures of resident $1 as its sample number $2, and keeps only the latest $3.
WITH old AS (DELETE FROM resident_sample
             WHERE resident_id = $1::bigint AND number <= $2::bigint - $3::bigint)
INSERT INTO resident_sample (resident_id, number, memory_bytes, cpu_percent, calls, errors, restarts)
SELECT id, $2::bigint, memory_bytes, cpu_percent, calls, errors, restarts
FROM resident WHERE id = $1::bigint AND memory_bytes IS NOT NULL
ON CONFLICT DO NOTHING
