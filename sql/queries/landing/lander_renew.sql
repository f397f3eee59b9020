-- Renews for $3 ms the claims $2 on the projects $1, once a quarter of their time has passed, and
-- gives a row for each of those projects. That of a removed project has only its id.
WITH renewed AS (
    UPDATE lander SET claimed_until = now() + $3::bigint * interval '1 millisecond'
    WHERE project_id = ANY (ARRAY(
        SELECT project_id
        FROM lander JOIN unnest($1::bigint[], $2::bigint[]) AS held(project_id, claim)
                    USING (project_id, claim)
        WHERE claimed_until < now() + $3::bigint * interval '0.75 milliseconds'
        FOR NO KEY UPDATE OF lander SKIP LOCKED))
)
SELECT project_id, claim, wakes
FROM unnest($1::bigint[]) AS held(project_id) LEFT JOIN lander USING (project_id)
