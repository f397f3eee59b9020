-- The pushes of project $1 that may have brought its branch to the commit $2, in the order of their
-- commits. If two requests for one patch have offered the same commit, the open one comes first.
SELECT landing_id, landing_push.commit
FROM landing_push,
     LATERAL (SELECT project_id, reverts_id, place, finished_at FROM landing JOIN flow USING (id)
              WHERE id = landing_id OFFSET 0) AS landing
WHERE project_id = $1::bigint AND replaces <> $2::text
ORDER BY finished_at IS NOT NULL, reverts_id IS NULL, place
