-- Runs once on each connection, and makes the planner use indexes. Every statement is written to
-- walk an index. But the queue swings between empty and huge faster than its statistics change, and
-- a plan made for an empty table would scan a full one.
--
-- For the same reason, a join on the hot path is LATERAL with OFFSET 0, which can only be a lookup
-- for each row. Bitmap scans are off because they never mark dead index entries for later scans.
SELECT set_config(name, value, false)
FROM (VALUES ('search_path', 'fleet'),
             ('default_transaction_isolation', 'read committed'),
             ('client_min_messages', 'error'),
             ('plan_cache_mode', 'force_generic_plan'),
             ('enable_seqscan', 'off'),
             ('enable_bitmapscan', 'off'),
             ('enable_hashjoin', 'off'),
             ('enable_mergejoin', 'off'),
             ('enable_material', 'off'),
             ('jit', 'off'),
             -- A commit must be on disk before it is acknowledged, whatever the server's default.
             ('synchronous_commit', coalesce(nullif(current_setting('synchronous_commit'), 'off'),
                                             'on'))) AS wanted(name, value)
