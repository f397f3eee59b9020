-- The branch of each project that has a URL, or only that of the project named $1.
SELECT id AS _id, name AS project, coalesce(branch, tip_branch) AS branch, tip, fetched_at, trouble,
       troubled_since, waiting_patches, waiting_ci_runs, queue_length AS length
FROM project_detail WHERE url IS NOT NULL AND name = coalesce($1::text, name) ORDER BY name
