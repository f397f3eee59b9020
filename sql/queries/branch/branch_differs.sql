-- Tells what the URL $2 and the branch $3 would do to project $1, as project_set.sql reads them.
-- Naming the branch that the remote has chosen already changes nothing.
SELECT new_url IS DISTINCT FROM url
           OR (new_branch IS DISTINCT FROM branch
               AND new_branch IS DISTINCT FROM coalesce(branch, tip_branch)) AS differs,
       new_url IS NOT NULL AS has_url
FROM project,
     LATERAL (SELECT nullif(coalesce($2::text, url), '') AS new_url,
                     nullif(coalesce($3::text, branch), '') AS new_branch) AS asked
WHERE id = $1::bigint
