-- $1 is the hashes of its chunks, end to end.
SELECT count(*) FILTER (WHERE chunk.hash IS NULL) AS missing, sum(length(data))::bigint AS bytes
FROM generate_series(1, length($1::bytea), 32) AS at
LEFT JOIN chunk ON chunk.hash = substr($1::bytea, at, 32)
