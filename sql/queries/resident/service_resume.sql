-- Adds the next start of the service that waits on resident $1, on worker $2, and passes the saved
-- state on to it.
WITH added AS (
    INSERT INTO resident (request_key, token_id, worker_id, needs, memory_mb, service_id, version_id,
                          children, is_resumed, setbacks, state, state_saved_at, state_lost)
    SELECT uuid_send(gen_random_uuid()), token_id, $2::bigint, needs, memory_mb, service_id,
           version_id, children, true, setbacks, state, state_saved_at, state_lost
    FROM resident WHERE id = $1::bigint AND status = 'waiting' FOR UPDATE
    RETURNING id, service_id, state
), passed AS (
    UPDATE service_state SET resident_id = added.id FROM added WHERE resident_id = $1::bigint
)
SELECT id, service_id, CASE state WHEN 'saved' THEN 'stopped' ELSE 'failed' END AS status_before
FROM added
