SELECT count(*) FILTER (WHERE worker_id IS NULL) AS queued, count(worker_id) AS running FROM queue
