-- Locks and gives run $1, if it waits for approval.
SELECT ARRAY[id] AS jobs, id, version_id, reflex, version, digest, void FROM waiting_run
WHERE id = (SELECT job_id FROM queue WHERE job_id = $1::bigint AND awaits_approval FOR UPDATE)
