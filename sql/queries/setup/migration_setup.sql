-- Makes the table of applied migrations if it is missing. The lock makes daemons that start
-- together take turns, and its number spells "reflex".
SELECT pg_advisory_xact_lock(x'7265666c6578'::bigint);
CREATE SCHEMA IF NOT EXISTS fleet;
CREATE TABLE IF NOT EXISTS migration (
    name text PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);
