-- The later of the Unix time $1 and $2 seconds ago. Either may be null.
SELECT greatest(to_timestamp($1::bigint), now() - $2::bigint * interval '1 s', '-infinity') AS since
