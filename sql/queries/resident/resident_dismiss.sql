-- Ends resident $1 with the status $2 and the detail $3, at a caller's wish. A resident that has
-- failed keeps the reason for its failure. Returns a row if anything changed.
UPDATE resident SET status = $2::text,
                    detail = CASE status WHEN 'failed' THEN detail ELSE $3::text END,
                    ended_at = coalesce(ended_at, now())
WHERE id = $1::bigint AND status IN ('creating', 'running', 'waiting', 'failed')
RETURNING id
