SELECT count(*) FILTER (WHERE worker_id IS NULL AND NOT awaits_approval) AS queued,
       count(worker_id) AS running
FROM queue
