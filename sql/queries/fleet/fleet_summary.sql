SELECT count(*) FILTER (WHERE worker_id IS NULL AND NOT awaits_approval) AS queued,
       count(worker_id) AS running,
       (SELECT count(*) FROM worker_key WHERE revoked_at IS NULL) AS enrolled
FROM queue
