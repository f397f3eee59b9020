-- Gives what worker $2 needs to start resident $1, if it has taken that service over.
SELECT version_id, memory_mb,
       (SELECT count(*) FROM service_state WHERE resident_id = $1::bigint) AS pieces
FROM resident
WHERE id = $1::bigint AND worker_id = $2::bigint AND status = 'creating' AND is_resumed
