-- In flow $1, each of the jobs $3 takes the place of the job beside it in $2.
UPDATE task
SET job_id = ($3::bigint[])[array_position($2::bigint[], job_id)], retries = retries + 1
WHERE flow_id = $1::bigint AND job_id = ANY ($2::bigint[])
