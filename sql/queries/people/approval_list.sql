-- A page of $2 requests that wait for a person, oldest first, after the one with id $1.
(SELECT id, 'promotion' AS kind, reflex, version, requested_by, requested_at, digest,
        NULL::bytea AS inputs, NULL::text AS bot
 FROM promotion_detail
 WHERE finished_at IS NULL AND state = 'awaiting_approval' AND id > $1::bigint AND void IS NULL
 ORDER BY id LIMIT $2::bigint)
UNION ALL
(SELECT id, 'run', reflex, version, requested_by, requested_at, digest, inputs, NULL
 FROM waiting_run WHERE id > $1::bigint AND void IS NULL ORDER BY id LIMIT $2::bigint)
UNION ALL
(SELECT id, 'patch', NULL, NULL, (SELECT name FROM token WHERE id = token_id), submitted_at, NULL,
        NULL, (SELECT name FROM bot WHERE id = bot_id)
 FROM patch_detail
 WHERE finished_at IS NULL AND verdict = 'awaiting_approval' AND id > $1::bigint
 ORDER BY id LIMIT $2::bigint)
ORDER BY id LIMIT $2::bigint
