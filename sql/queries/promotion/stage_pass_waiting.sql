UPDATE stage SET verdict = 'passed' WHERE promotion_id = $1::bigint AND verdict = 'waiting'
