-- Gives up the claim $2 on project $1. If $3 is null, the project still asks for a lander. If not,
-- it needs none, and the claim is given up only if there have been no more than $3 wakes.
UPDATE lander SET claimed_until = NULL, due_at = CASE WHEN $3::bigint IS NULL THEN now() END
WHERE project_id = $1::bigint AND claim = $2::bigint AND wakes = coalesce($3::bigint, wakes)
RETURNING project_id
