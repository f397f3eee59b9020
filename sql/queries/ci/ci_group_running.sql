-- The unfinished CI runs of token $1 in the group $3 of project $2.
SELECT id FROM flow
WHERE finished_at IS NULL AND type = 'ci' AND token_id = $1::bigint
  AND (SELECT project = $2::text AND group_name = $3::text FROM ci_run WHERE id = flow.id)
ORDER BY id
