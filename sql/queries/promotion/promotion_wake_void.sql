-- The promotions that wait for a person and have become void take another step, which ends them.
UPDATE flow SET state = 'running'
WHERE id = ANY (ARRAY(
    SELECT id FROM flow AS waiting
    WHERE finished_at IS NULL AND state = 'awaiting_approval' AND type = 'promotion'
      AND (SELECT void FROM promotion_detail WHERE id = waiting.id) IS NOT NULL
    FOR NO KEY UPDATE SKIP LOCKED))
RETURNING id
