-- Records an attempt to deliver notification $1 on channel $2. The attempt had the error $3, if
-- any, and reached the recipients $6. $5 says that the notification is delivered. The delivery is
-- due again in $4 milliseconds, or never if $4 is null.
UPDATE delivery
SET delivered_at = CASE WHEN $5::bigint <> 0 THEN now() END, error = $3::text,
    due_at = now() + $4::bigint * interval '1 ms',
    reached = reached || string_to_array($6::text, ' ')
WHERE notification_id = $1::bigint AND channel = $2::text AND delivered_at IS NULL
