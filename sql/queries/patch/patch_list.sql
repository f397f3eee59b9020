-- A page of $3 patches of the bot named $1, newest first, after the one with id $2.
SELECT id, $1::text AS bot, verdict, strategy, submitted_at, (summary -> 'delta')::text AS delta,
       token_name(token_id) AS submitted_by,
       texts(summary -> 'breaches') AS breaches, retest_of,
       (SELECT state FROM landing_detail AS landing
        WHERE landing.id = patch_detail.id AND NOT is_revert AND is_current) AS landing_state
FROM patch_detail
WHERE bot_id = (SELECT id FROM bot WHERE name = $1::text)
  AND id < coalesce($2::bigint, 9223372036854775807)
ORDER BY id DESC LIMIT $3::bigint
