-- The lock makes processes that start together take turns. Its number spells "reflex".
SELECT pg_advisory_xact_lock(x'7265666c6578'::bigint);
CREATE SCHEMA IF NOT EXISTS fleet;
CREATE TABLE IF NOT EXISTS migration (
    name text PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);
