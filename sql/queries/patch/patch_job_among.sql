-- One of the jobs $1 that was ordered for a patch or for its landing, if there is any.
SELECT job_id, coalesce(patch.id, landing.patch_id) AS patch_id
FROM task LEFT JOIN patch ON patch.id = flow_id LEFT JOIN landing ON landing.id = flow_id
WHERE job_id = ANY ($1::bigint[]) AND coalesce(patch.id, landing.id) IS NOT NULL LIMIT 1
