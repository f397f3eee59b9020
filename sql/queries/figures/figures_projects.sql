-- How many of the projects that have a repository are in each state. The trouble of a project for
-- which nothing waits does not count.
SELECT state, (SELECT count(*) FROM project_detail
               WHERE url IS NOT NULL
                 AND (trouble IS NULL OR queue_length + waiting_patches + waiting_ci_runs = 0)
                     = (state = 'ok')) AS projects
FROM unnest('{ok,troubled}'::text[]) AS state
