-- Of two transactions that want the same job, the second waits and then finds the first one's.
SELECT pg_advisory_xact_lock(hashtextextended(encode($2::bytea, 'hex'), $1::bigint))
