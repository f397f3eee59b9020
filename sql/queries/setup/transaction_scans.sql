-- Undoes session_setup for a transaction that reads whole tables. It may take $1 milliseconds, or
-- any time for 0.
SELECT set_config(name, value, true)
FROM (VALUES ('plan_cache_mode', 'force_custom_plan'),
             ('enable_seqscan', 'on'),
             ('enable_bitmapscan', 'on'),
             ('enable_hashjoin', 'on'),
             ('enable_mergejoin', 'on'),
             ('enable_material', 'on'),
             ('work_mem', '64MB'),
             ('statement_timeout', $1::bigint::text)) AS wanted(name, value)
