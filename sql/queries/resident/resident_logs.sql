-- Gives about the last $2 bytes of the log of resident $1.
SELECT stream, text
FROM (SELECT *, sum(octet_length(text)) OVER (ORDER BY sequence DESC) AS bytes
      FROM resident_log WHERE resident_id = $1::bigint) AS log
WHERE bytes <= $2::bigint ORDER BY sequence
