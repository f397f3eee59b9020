-- Gives the jobs $2, which this transaction has queued, the priority of CI run $1. Only their places
-- among their own token's jobs change, so tokens take turns as before.
UPDATE queue
SET priority = run.priority,
    turn = CASE run.priority WHEN 1 THEN -1 WHEN -1 THEN last_turn() ELSE turn END
FROM (SELECT priority FROM ci_run WHERE id = $1::bigint OFFSET 0) AS run
WHERE job_id = ANY ($2::bigint[])
