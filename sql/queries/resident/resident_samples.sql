-- Lists the latest $2 samples of resident $1, oldest first.
SELECT at, memory_bytes, cpu_percent, calls, errors, restarts,
       extract(epoch FROM now() - at)::float8 AS age_s
FROM (SELECT * FROM resident_sample WHERE resident_id = $1::bigint
      ORDER BY number DESC LIMIT $2::bigint) AS latest
ORDER BY number
