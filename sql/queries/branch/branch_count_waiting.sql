-- How many patches and CI runs wait for the tip of project $1.
SELECT waiting_patches + waiting_ci_runs AS count FROM project_detail WHERE id = $1::bigint
