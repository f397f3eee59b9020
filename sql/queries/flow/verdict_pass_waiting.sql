-- Flow $1 has passed, so nothing in it waits any more.
UPDATE verdict SET verdict = 'passed' WHERE flow_id = $1::bigint AND verdict = 'waiting'
