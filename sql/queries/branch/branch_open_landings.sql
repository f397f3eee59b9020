-- The open landings of project $1. `is_bound` says that a landing's patch has been given a tree of
-- the present remote. `pushed` is a commit that may have reached that remote.
SELECT landing.id, patch_id,
       stage <> 'judging' OR EXISTS (SELECT FROM patch WHERE patch.id = judged_id
                                                         AND tarball IS NOT NULL) AS is_bound,
       (SELECT min(commit) FROM landing_push WHERE landing_id = landing.id AND NOT is_refused)
           AS pushed,
       (SELECT trouble IS NOT NULL FROM project WHERE project.id = $1::bigint) AS is_troubled
FROM flow JOIN landing USING (id)
WHERE finished_at IS NULL AND project_id = $1::bigint ORDER BY landing.id
