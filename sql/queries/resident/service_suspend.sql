-- Ends the service's start $1 with the detail $2, and lets a worker take the service over in $3
-- milliseconds. It has had $4 setbacks. With $5, this start has saved the state. Returns a row if
-- the start was live.
UPDATE resident SET status = 'waiting', detail = $2::text, ended_at = now(),
                    resumes_at = now() + $3::bigint * interval '1 ms', setbacks = $4::bigint,
                    state = CASE WHEN $5::bigint <> 0 THEN 'saved' ELSE state END,
                    state_saved_at = CASE WHEN $5::bigint <> 0 THEN now() ELSE state_saved_at END,
                    state_lost = CASE WHEN $5::bigint = 0 THEN state_lost END
WHERE id = $1::bigint AND ended_at IS NULL
RETURNING state_lost
