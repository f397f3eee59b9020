-- The patches and CI runs that wait for the tip of project $1.
SELECT array_agg(id) AS ids FROM flow
WHERE awaited_project_id = $1::bigint AND type <> 'landing' AND finished_at IS NULL
