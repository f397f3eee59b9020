-- Says whether the fleet made the start $1 of a service, and whether that start is overdue: still
-- waiting for a worker, $2 seconds after one could first have taken it over.
SELECT is_resumed,
       status = 'waiting' AND resumes_at < now() - $2::bigint * interval '1 s' AS is_overdue
FROM resident WHERE id = $1::bigint
