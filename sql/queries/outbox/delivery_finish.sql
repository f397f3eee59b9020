-- Delivered if there is no error $3. Or else it is due again in $4 ms, or never if that is null.
UPDATE delivery
SET delivered_at = CASE WHEN $3::text IS NULL THEN now() END, error = $3::text,
    due_at = now() + $4::bigint * interval '1 ms'
WHERE notification_id = $1::bigint AND channel = $2::text AND delivered_at IS NULL
