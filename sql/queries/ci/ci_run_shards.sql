SELECT job_id FROM task WHERE flow_id = $1::bigint AND purpose = 'shard' ORDER BY round
