-- Names the programs whose connections hold the schema lock $1. `holders` is null if there are none.
SELECT string_agg(DISTINCT concat_ws(' on ', application_name, host(client_addr)), ', ') AS holders
FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND objsubid = 1 AND granted AND datname = current_database()
  AND (classid::bigint << 32 | objid::bigint) = $1::bigint
