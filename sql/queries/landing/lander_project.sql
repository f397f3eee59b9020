-- What the lander of project $1 reads before each action, besides the landings.
SELECT wakes, name, tip, trouble, remote_check,
       EXISTS (SELECT FROM flow WHERE awaited_project_id = project.id AND type <> 'landing'
                                  AND finished_at IS NULL) AS is_tip_awaited
FROM project JOIN lander ON lander.project_id = project.id
WHERE project.id = $1::bigint
