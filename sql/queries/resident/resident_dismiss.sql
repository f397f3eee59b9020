-- One that has failed keeps the reason for that.
UPDATE resident SET status = $2::text, detail = coalesce(detail, $3::text),
                    ended_at = coalesce(ended_at, now())
WHERE id = $1::bigint AND status IN ('creating', 'running', 'failed')
RETURNING id
