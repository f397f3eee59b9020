-- No tip of project $1 will come. The next step of each flow that waits for one ends that flow.
UPDATE flow SET awaited_project_id = NULL WHERE awaited_project_id = $1::bigint
