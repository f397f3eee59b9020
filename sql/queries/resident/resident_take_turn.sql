-- Makes the transactions that add a resident take turns, so that no two count the same free place
-- or answer the same request. One that stops a service takes its turn too, so that it finds the
-- start which a worker has just added.
SELECT FROM pg_advisory_xact_lock('resident'::regclass::oid::bigint)
