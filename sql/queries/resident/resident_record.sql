-- Stores report number $3 of worker $2 on resident $1, unless a later one came first. $4 is the
-- agent's own account, as JSON that the broker has rebuilt. Returns a row if the resident is on
-- that worker.
WITH said AS (
    SELECT calls, errors, restarts, children::text,
           (SELECT id FROM service_version
            WHERE id = said.version
              AND service_id = (SELECT service_id FROM resident WHERE id = $1::bigint)) AS version_id
    FROM json_to_record($4::text::json)
        AS said(calls bigint, errors bigint, restarts bigint, version bigint, children json)
), changed AS (
    UPDATE resident
    SET report_number = $3::bigint, calls = said.calls, errors = said.errors,
        restarts = said.restarts, children = said.children,
        version_id = coalesce(said.version_id, resident.version_id),
        memory_bytes = coalesce(nullif($5::bigint, 0), memory_bytes), cpu_percent = $6::float8,
        status = CASE WHEN status = 'creating' AND $7::bigint <> 0 THEN 'running' ELSE status END
    FROM said WHERE id = $1::bigint AND worker_id = $2::bigint AND report_number < $3::bigint
    RETURNING said.version_id
), proven AS (
    UPDATE service_version SET is_proven = true
    WHERE id = (SELECT version_id FROM changed) AND NOT is_proven
)
SELECT service_id FROM resident WHERE id = $1::bigint AND worker_id = $2::bigint
