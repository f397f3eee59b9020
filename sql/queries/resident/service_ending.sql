-- Gives what decides whether the live service on resident $1 starts again, and locks its row. A
-- service that is due to end for its own reasons, such as a revoked token, gives no row.
SELECT service, resident.status = 'running' AS has_run, is_resumed, setbacks, age_ms,
       (SELECT count(*) FROM service_state WHERE resident_id = $1::bigint) AS pieces
FROM resident JOIN resident_detail AS shown USING (id)
WHERE id = $1::bigint AND resident.service_id IS NOT NULL AND resident.ended_at IS NULL
  AND (NOT is_due OR shown.status = 'failed')
FOR UPDATE OF resident
