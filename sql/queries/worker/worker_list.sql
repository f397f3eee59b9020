-- Lists up to $2 workers whose ids come after $1: those that are present, and a row for each key in
-- force that has no worker.
SELECT * FROM (
    SELECT id, name, enrolled_as, state, slots, jobs, labels, offers, isolation, trouble, seen_at,
           services
    FROM worker_detail WHERE present
    UNION ALL
    SELECT key.id, NULL, key.name, 'absent', NULL, 0, labels_in(may_offer), '{}', NULL, NULL,
           (SELECT seen_at FROM worker WHERE key_id = key.id ORDER BY joined_at DESC LIMIT 1), 0
    FROM worker_key AS key
    WHERE revoked_at IS NULL AND NOT EXISTS (SELECT FROM worker WHERE key_id = key.id AND present)
) AS known
WHERE id > $1::bigint ORDER BY id LIMIT $2::bigint
