-- With $3, the verdict $2 also becomes the state of the bot's policy.
WITH settled AS (
    UPDATE patch
    SET verdict = $2::text,
        finished_at = CASE WHEN $2::text <> 'awaiting_approval' THEN clock_timestamp() END
    WHERE id = $1::bigint RETURNING bot_id
)
UPDATE bot SET last_verdict = $2::text FROM settled WHERE bot.id = bot_id AND $3::bigint <> 0
