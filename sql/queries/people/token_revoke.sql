-- Revokes token $1 and ends its sessions. Returns a row unless it was revoked already.
WITH ended AS (DELETE FROM session WHERE token_id = $1::bigint)
UPDATE token SET revoked_at = now() WHERE id = $1::bigint AND revoked_at IS NULL RETURNING id
