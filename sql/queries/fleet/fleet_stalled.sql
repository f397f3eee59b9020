-- Returns a row with an explanation if commits are held up by replication.
SELECT 'commits are waiting for a synchronous standby; bring it back, or reset '
       'synchronous_standby_names on the primary' AS why
FROM pg_stat_activity
WHERE wait_event = 'SyncRep' AND datname = current_database()
  AND query_start < now() - interval '1 s'
LIMIT 1
