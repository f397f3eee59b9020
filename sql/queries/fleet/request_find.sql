-- Gives the stored reply to request $2 of token $1, and whether that request had another hash than
-- $3. It writes the row so that its commit waits for a synchronous standby: the first sending's
-- commit may have been cut off before the standby had it.
UPDATE request SET made_at = made_at WHERE token_id = $1::bigint AND id = $2::bytea
RETURNING reply, message_hash <> $3::bytea AS differs
