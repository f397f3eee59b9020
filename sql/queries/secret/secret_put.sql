-- Stores $3 as the secret named $2 of project $1 or of reflex $5, for token $4. The caller has locked
-- that holder. A secret that is set again keeps its id, so the jobs that are queued for it get the
-- new value.
WITH replaced AS (
    UPDATE secret SET sealed = $3::bytea, set_by = $4::bigint, set_at = now()
    WHERE name = $2::text AND (project_id = $1::bigint OR reflex_id = $5::bigint)
    RETURNING *
), added AS (
    INSERT INTO secret (project_id, reflex_id, name, sealed, set_by)
    SELECT $1::bigint, $5::bigint, $2::text, $3::bytea, $4::bigint
    WHERE NOT EXISTS (SELECT FROM replaced)
    RETURNING *
)
SELECT id, name, (SELECT name FROM project WHERE id = project_id) AS project,
       (SELECT name FROM reflex WHERE id = reflex_id) AS reflex,
       token_name(set_by) AS set_by, set_at, true AS readable
FROM (TABLE replaced UNION ALL TABLE added) AS stored
