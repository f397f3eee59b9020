-- Makes the transactions that add a resident take turns, so that no two count the same free place
-- or answer the same request.
SELECT FROM pg_advisory_xact_lock('resident'::regclass::oid::bigint)
