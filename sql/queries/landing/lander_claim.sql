-- Claims for $3 ms each project that asks for a lander and has none. This scheduler's own claims,
-- $2 on the projects $1, are left to be renewed even if they have lapsed.
UPDATE lander SET claim = claim + 1, claimed_until = now() + $3::bigint * interval '1 millisecond'
WHERE project_id = ANY (ARRAY(
    SELECT project_id FROM lander
    WHERE due_at IS NOT NULL
      AND (claimed_until IS NULL
           OR (claimed_until < now() AND (project_id, claim) NOT IN (
                   SELECT * FROM unnest($1::bigint[], $2::bigint[]))))
    FOR NO KEY UPDATE SKIP LOCKED))
RETURNING project_id, claim
