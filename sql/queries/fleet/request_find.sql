-- It writes, so that its commit waits for a synchronous standby, which the first one's may not have
-- lived to do.
UPDATE request SET made_at = made_at WHERE token_id = $1::bigint AND id = $2::bytea
RETURNING reply, message_hash <> $3::bytea AS differs
