-- Lists up to $2 services whose names come after $1 and begin with $3. If a token $4 is given, it
-- lists only that token's. A service that has been stopped is left out, and so is one that has
-- never run.
SELECT service.name AS service, plan::json ->> 'name' AS name, status, version, detail, owner, worker,
       started_at, restarts, calls, errors, memory_bytes, uuid AS resident, state,
       state_saved_at, state_lost
FROM service JOIN resident_detail ON resident_detail.id = resident_id
JOIN service_version ON service_version.id = version_id,
LATERAL (SELECT is_resumed, state, state_saved_at, state_lost FROM resident
         WHERE id = resident_detail.id) AS own
WHERE service.name > coalesce($1::text, '') AND starts_with(service.name, coalesce($3::text, ''))
  AND token_id = coalesce($4::bigint, token_id) AND is_proven
  AND (status IN ('running', 'waiting', 'failed') OR (status = 'creating' AND is_resumed))
ORDER BY service.name LIMIT $2::bigint
