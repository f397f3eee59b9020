-- Makes the role reflex_report, without a password, and lets it read the `report` views. This runs
-- at every start, since a role belongs to the cluster and is not in a dump.
DO $$
BEGIN
    IF to_regrole('reflex_report') IS NULL THEN
        CREATE ROLE reflex_report LOGIN;
        -- The views have many subqueries, which take longer to compile than to run.
        ALTER ROLE reflex_report SET jit = off;
    END IF;
    IF NOT has_schema_privilege('reflex_report', 'report', 'USAGE')
       OR EXISTS (SELECT FROM pg_class WHERE relnamespace = 'report'::regnamespace
                    AND NOT has_table_privilege('reflex_report', oid, 'SELECT')) THEN
        GRANT USAGE ON SCHEMA report TO reflex_report;
        GRANT SELECT ON ALL TABLES IN SCHEMA report TO reflex_report;
    END IF;
END $$
