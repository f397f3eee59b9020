-- Takes the schema lock $1 exclusively until the transaction ends. This waits for every connection
-- that shares the lock to close.
SELECT FROM pg_advisory_xact_lock($1::bigint)
