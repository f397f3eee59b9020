-- A suite may be a secret of whoever asked for the promotion, so the reader $2 must be its owner.
SELECT tests AS files FROM promotion JOIN flow USING (id)
WHERE id = $1::bigint AND may_read($2::bigint, token_id, NULL)
