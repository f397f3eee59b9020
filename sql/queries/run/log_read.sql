-- The chunks of job $1, attempt $2, after sequence $3: at most $4 of them, and about $5 bytes.
SELECT sequence, stream, data
FROM (SELECT *, sum(length(data)) OVER (ORDER BY sequence) - length(data) AS bytes_before
      FROM log WHERE job_id = $1::bigint AND attempt = $2::bigint AND sequence > $3::bigint
      ORDER BY sequence LIMIT $4::bigint) AS page
WHERE bytes_before < $5::bigint ORDER BY sequence
