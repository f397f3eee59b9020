-- Gives each new notification a delivery on each of the channels $1.
WITH posted AS (
    UPDATE notification SET posted = true
    WHERE id IN (SELECT id FROM notification WHERE NOT posted FOR UPDATE SKIP LOCKED)
    RETURNING id, event, subject_id, message
), added AS (
    INSERT INTO delivery (notification_id, channel) SELECT id, unnest($1::text[]) FROM posted
)
SELECT event, subject_id, message FROM posted ORDER BY id
