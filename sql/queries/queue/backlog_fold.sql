-- Moves the counts that closed connections have left in `backlog` into this connection's rows.
WITH folded AS (
    DELETE FROM backlog WHERE (token_id, backend) IN (
        SELECT token_id, backend FROM backlog
        WHERE backend NOT IN (SELECT pid FROM pg_stat_activity) FOR UPDATE SKIP LOCKED)
    RETURNING token_id, jobs
)
INSERT INTO backlog (token_id, backend, jobs)
SELECT token_id, pg_backend_pid(), sum(jobs) FROM folded GROUP BY token_id
ON CONFLICT (token_id, backend) DO UPDATE SET jobs = backlog.jobs + excluded.jobs
