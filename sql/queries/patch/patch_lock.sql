SELECT id, bot_id, (SELECT name FROM bot WHERE id = bot_id) AS bot, token_id, tarball, diff,
       strategy, roi_before, roi_after, terms::text, policy_state, verdict,
       (summary #>> '{delta,roi}')::float8 AS roi_delta
FROM patch WHERE id = $1::bigint FOR NO KEY UPDATE
