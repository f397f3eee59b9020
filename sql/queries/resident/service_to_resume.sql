-- Lists the services that worker $1 has taken over and is yet to start, but for those in $2.
SELECT id FROM resident
WHERE worker_id = $1::bigint AND ended_at IS NULL AND status = 'creating' AND is_resumed
  AND id <> ALL ($2::bigint[])
