-- Stores $4 as piece $3 of the state of resident $1. Returns a row only if that is a service which
-- runs on worker $2, so a copy that the fleet has given up for lost can save nothing.
INSERT INTO service_state (resident_id, number, data)
SELECT id, $3::bigint, $4::bytea FROM resident
WHERE id = $1::bigint AND worker_id = $2::bigint AND status = 'running' AND service_id IS NOT NULL
FOR SHARE
ON CONFLICT (resident_id, number) DO UPDATE SET data = excluded.data
RETURNING number
