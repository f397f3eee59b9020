-- Stores report number $3 of worker $2 on resident $1, unless a later one came first. $4 is the
-- agent's own account, as JSON that the broker has rebuilt. $7 says that the resident is ready, and
-- $8 that it has ended. A service that the fleet has started, and that has ended before it could
-- get a call, never counts as running, so its saved state is kept.
--
-- Returns a row if the resident is on that worker. `state_lost` is what a service has just failed
-- to restore.
WITH said AS (
    SELECT calls, errors, restarts, children::text, carried, left(lost, 2000) AS lost,
           (SELECT id FROM service_version
            WHERE id = said.version
              AND service_id = (SELECT service_id FROM resident WHERE id = $1::bigint)) AS version_id
    FROM json_to_record($4::text::json) AS said(calls bigint, errors bigint, restarts bigint,
                                                version bigint, children json, carried bigint, lost text)
), step AS (
    SELECT begins, begins AND state = 'saved' AS restores
    FROM (SELECT state, status = 'creating' AND $7::bigint <> 0
                        AND NOT (is_resumed AND $8::bigint <> 0) AS begins
          FROM resident WHERE id = $1::bigint FOR NO KEY UPDATE) AS own
), changed AS (
    UPDATE resident
    SET report_number = $3::bigint, calls = said.calls, errors = said.errors,
        restarts = said.restarts,
        children = CASE WHEN is_resumed AND said.version_id IS NULL THEN resident.children
                        ELSE said.children END,
        version_id = coalesce(said.version_id, resident.version_id),
        memory_bytes = coalesce(nullif($5::bigint, 0), memory_bytes), cpu_percent = $6::float8,
        status = CASE WHEN begins THEN 'running' ELSE status END,
        state = CASE WHEN NOT restores THEN state WHEN lost IS NULL THEN 'carried'
                     WHEN carried > 0 THEN 'partial' ELSE 'lost' END,
        state_lost = CASE WHEN restores THEN lost ELSE state_lost END
    FROM said, step WHERE id = $1::bigint AND worker_id = $2::bigint AND report_number < $3::bigint
    RETURNING said.version_id, CASE WHEN restores THEN lost END AS lost
), proven AS (
    UPDATE service_version SET is_proven = true
    WHERE id = (SELECT version_id FROM changed) AND NOT is_proven
)
SELECT service_id, (SELECT name FROM service WHERE id = service_id) AS service,
       (SELECT lost FROM changed) AS state_lost
FROM resident WHERE id = $1::bigint AND worker_id = $2::bigint
