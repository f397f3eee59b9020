-- Undoes session_setup.sql for one transaction that reads whole tables. Each of its statements may
-- take $1 milliseconds, where 0 means no limit.
SELECT set_config(name, value, true)
FROM (VALUES ('plan_cache_mode', 'force_custom_plan'),
             ('enable_seqscan', 'on'),
             ('enable_bitmapscan', 'on'),
             ('enable_hashjoin', 'on'),
             ('enable_mergejoin', 'on'),
             ('enable_material', 'on'),
             ('work_mem', '64MB'),
             ('statement_timeout', $1::bigint::text)) AS wanted(name, value)
