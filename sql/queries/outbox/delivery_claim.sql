-- The next delivery that is due on channel $1. It is due again in $2 ms, in case its sender dies.
WITH claimed AS (
    UPDATE delivery SET attempts = attempts + 1, due_at = now() + $2::bigint * interval '1 ms'
    WHERE (notification_id, channel) = (
        SELECT notification_id, channel FROM delivery WHERE channel = $1::text AND due_at <= now()
        ORDER BY due_at, notification_id LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING notification_id, attempts
)
SELECT notification.id, claimed.attempts, event, message, reflex.name AS reflex,
       version.label AS version, extract(epoch FROM made_at)::bigint AS made_at,
       json_build_object('id', notification.id, 'event', event, 'reflex', reflex.name,
                         'version', version.label, 'subject_id', subject_id, 'message', message,
                         'made_at', made_at)::text AS body
FROM claimed
JOIN notification ON notification.id = claimed.notification_id
JOIN version ON version.id = notification.version_id
JOIN reflex ON reflex.id = version.reflex_id
