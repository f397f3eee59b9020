-- Lists the migrations that have been applied. `is_migrating` says whether a migration has the schema
-- lock $1 or waits for it, which only a connection that does not share the lock can tell.
SELECT name, (SELECT NOT pg_try_advisory_xact_lock_shared($1::bigint)) AS is_migrating
FROM migration ORDER BY name
