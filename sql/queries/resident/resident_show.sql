-- Gives resident $1 as an operator sees it.
SELECT id AS number, uuid AS id, kind, service, template, version, owner, worker, status, detail,
       started_at, timeout_at, ended_at, memory_bytes, cpu_percent, calls, errors, restarts,
       (SELECT state_lost FROM resident WHERE id = $1::bigint)
FROM resident_detail WHERE id = $1::bigint
