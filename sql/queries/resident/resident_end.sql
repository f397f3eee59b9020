-- Ends resident $1 with the status $2 and the detail $3, and returns a row if it was live.
-- `failed_service` names a service that has failed with no caller there to be told.
--
-- A box that never ran gets no time left, so that the sandbox API does not show it. A resident that
-- was due to end anyway does not count as failed when its worker says that it is gone.
UPDATE resident SET status = coalesce(due.status, $2::text),
                    detail = coalesce(due.detail, $3::text), ended_at = now(),
                    timeout_at = CASE WHEN before.status = 'creating' AND service_id IS NULL
                                      THEN now() ELSE timeout_at END
FROM (SELECT status FROM resident WHERE id = $1::bigint) AS before
LEFT JOIN (SELECT status, detail FROM resident_detail
           WHERE id = $1::bigint AND is_due AND status <> 'failed' AND $2::text = 'failed') AS due
       ON true
WHERE id = $1::bigint AND ended_at IS NULL
RETURNING (SELECT name FROM service WHERE id = service_id
                                      AND (before.status = 'running' OR is_resumed)
                                      AND resident.status = 'failed') AS failed_service
