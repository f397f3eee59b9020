-- Gives the service that resident $1 runs, with the labels of its latest versions.
SELECT service, plan::json ->> 'name' AS name, status, version, detail, owner, worker, started_at,
       restarts, calls, errors, memory_bytes, uuid AS resident, state, state_saved_at, state_lost,
       plan::json ->> 'strategy' AS strategy, coalesce(children, '[]') AS children,
       ARRAY(SELECT label FROM service_version AS each
             WHERE each.service_id = resident_detail.service_id AND is_proven
             ORDER BY id DESC LIMIT 20) AS versions
FROM resident_detail JOIN service_version ON service_version.id = version_id,
LATERAL (SELECT state, state_saved_at, state_lost FROM resident
         WHERE id = resident_detail.id) AS own
WHERE resident_detail.id = $1::bigint
