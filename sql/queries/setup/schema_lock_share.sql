-- Takes the schema lock $1, shared, for as long as the connection lasts. `is_held` is false if a
-- migration has the lock or waits for it. lib/store/schema.h explains the lock.
SELECT pg_try_advisory_lock_shared($1::bigint) AS is_held
