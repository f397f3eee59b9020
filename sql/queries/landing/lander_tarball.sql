-- The tarball of commit $2, if that is the tip of project $1 or the candidate of an open landing.
SELECT tip_tarball AS tarball, tip_refs AS refs FROM project
WHERE id = $1::bigint AND tip = $2::text AND tip_tarball IS NOT NULL
UNION ALL
SELECT candidate_tarball, NULL
FROM flow, LATERAL (SELECT * FROM landing WHERE landing.id = flow.id OFFSET 0) AS landing
WHERE flow.finished_at IS NULL AND flow.type = 'landing' AND project_id = $1::bigint
  AND candidate = $2::text AND candidate_tarball IS NOT NULL
LIMIT 1
