-- Lists up to $2 notifications, newest first, starting below the id $1.
SELECT notification.id, made_at, event, message, reflex.name AS reflex, version.label AS version,
       bot.name AS bot, subject_id,
       (SELECT string_agg(channel || ': ' || error, '; ') FROM delivery
        WHERE notification_id = notification.id AND delivered_at IS NULL) AS undelivered
FROM notification
LEFT JOIN version ON version.id = version_id
LEFT JOIN reflex ON reflex.id = version.reflex_id
LEFT JOIN bot ON bot.id = bot_id
WHERE notification.id < coalesce($1::bigint, 9223372036854775807)
ORDER BY notification.id DESC LIMIT $2::bigint
