-- A commit of landing $1 that may have reached the remote.
SELECT commit FROM landing_push WHERE landing_id = $1::bigint AND NOT is_refused LIMIT 1
