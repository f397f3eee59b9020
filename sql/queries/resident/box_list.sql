-- Lists up to $2 boxes of token $1, oldest first, skipping $3 of them. Every row has the total, and
-- there is one row even if there are no boxes.
WITH own AS (
    SELECT * FROM box_detail
    WHERE is_shown AND id IN (SELECT id FROM resident
                              WHERE token_id = $1::bigint AND service_id IS NULL
                                AND status IN ('running', 'failed') AND timeout_at > now())
)
SELECT sandbox_id, status, template, template_id, started_at, timeout_at, ended_at, cpu_count,
       memory_mb, metadata, total
FROM (SELECT count(*) AS total FROM own) AS counted
LEFT JOIN (SELECT * FROM own ORDER BY id LIMIT $2::bigint OFFSET $3::bigint) AS page ON true
ORDER BY id
