-- Claims the next delivery that is due on channel $1, and gives what there is to send. The delivery
-- becomes due again in $2 milliseconds, in case its sender dies.
WITH claimed AS (
    UPDATE delivery SET attempts = attempts + 1, due_at = now() + $2::bigint * interval '1 ms'
    WHERE (notification_id, channel) = (
        SELECT notification_id, channel FROM delivery WHERE channel = $1::text AND due_at <= now()
        ORDER BY due_at, notification_id LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING notification_id, attempts, reached
)
SELECT notification.id, claimed.attempts, event, message,
       array_to_string(claimed.reached, ' ') AS reached,
       concat_ws(' ', reflex.name, version.label, bot.name,
                 (SELECT service FROM resident_detail WHERE id = subject_id)) AS about,
       extract(epoch FROM made_at)::bigint AS made_at,
       json_build_object('id', notification.id, 'event', event, 'reflex', reflex.name,
                         'version', version.label, 'subject_id', subject_id, 'message', message,
                         'made_at', made_at, 'bot', bot.name)::text AS body
FROM claimed
JOIN notification ON notification.id = claimed.notification_id
LEFT JOIN version ON version.id = notification.version_id
LEFT JOIN reflex ON reflex.id = version.reflex_id
LEFT JOIN bot ON bot.id = notification.bot_id
