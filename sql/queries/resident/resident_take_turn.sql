-- Until the commit, so that no two count the same room or answer the same request.
SELECT FROM pg_advisory_xact_lock('resident'::regclass::oid::bigint)
