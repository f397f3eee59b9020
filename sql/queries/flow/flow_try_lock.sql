-- Returns a row if it has locked flow $1. The transaction then waits at most $2 ms for other locks.
SELECT set_config('lock_timeout', $2::bigint::text, true)
FROM flow WHERE id = $1::bigint FOR NO KEY UPDATE SKIP LOCKED
