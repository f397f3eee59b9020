-- The commit at which the branch of project $1 was last seen.
SELECT tip FROM project WHERE id = $1::bigint
