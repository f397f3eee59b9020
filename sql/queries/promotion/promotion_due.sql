-- The promotions that can take a step: none of their jobs or questions is unfinished. With $1, also
-- those that have become void.
SELECT id FROM promotion
WHERE finished_at IS NULL
  AND ((state = 'running' AND NOT EXISTS (
            SELECT FROM (SELECT job_id FROM trial WHERE promotion_id = promotion.id
                         ORDER BY job_id DESC) AS latest
            WHERE EXISTS (SELECT FROM queue WHERE queue.job_id = latest.job_id OFFSET 0))
        AND NOT EXISTS (SELECT FROM question WHERE subject_id = promotion.id
                          AND purpose <> 'explanation' AND question.finished_at IS NULL))
       OR ($1::bigint <> 0 AND state = 'awaiting_approval'
           AND (SELECT void FROM promotion_detail WHERE id = promotion.id) IS NOT NULL))
ORDER BY id
