-- Locks those of the patches $1 that the reader $2 may read, and gives the bots' names in order.
WITH locked AS MATERIALIZED (
    SELECT id FROM flow
    WHERE id = ANY ($1::bigint[]) AND type = 'patch' AND may_read($2::bigint, token_id, audience)
    ORDER BY id FOR NO KEY UPDATE
)
SELECT DISTINCT (SELECT name FROM bot JOIN patch ON bot.id = bot_id WHERE patch.id = locked.id) AS bot
FROM locked ORDER BY 1
