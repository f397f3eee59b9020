-- One of the jobs $1 that was ordered for a patch, if there is any.
SELECT job_id, flow_id AS patch_id FROM task JOIN patch ON patch.id = flow_id
WHERE job_id = ANY ($1::bigint[]) LIMIT 1
