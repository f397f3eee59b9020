-- Gives piece $3 of the state that resident $1 is to start with, if it is starting on worker $2.
SELECT data FROM service_state JOIN resident ON id = resident_id
WHERE id = $1::bigint AND worker_id = $2::bigint AND status = 'creating' AND number = $3::bigint
