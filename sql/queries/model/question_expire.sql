UPDATE question SET finished_at = now(), left_out = $1::text
WHERE id = ANY (ARRAY(SELECT id FROM question WHERE finished_at IS NULL AND expires_at < now()
                      FOR UPDATE SKIP LOCKED))
RETURNING id
