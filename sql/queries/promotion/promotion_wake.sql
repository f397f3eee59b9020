-- Hands promotion $1, if it is waiting, back to the scheduler.
UPDATE promotion SET state = 'running' WHERE id = $1::bigint AND finished_at IS NULL
