-- Lists the residents that should have ended, with the status and the detail to end them with.
-- That includes the services that wait for a worker, once their token is revoked.
SELECT id, status, detail, false AS is_waiting FROM resident_detail WHERE ended_at IS NULL AND is_due
UNION ALL
SELECT resident.id, 'terminated', 'its token was revoked', true
FROM resident JOIN token ON token.id = token_id WHERE status = 'waiting' AND revoked_at IS NOT NULL
ORDER BY id
