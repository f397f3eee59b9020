-- How many of the projects that have a repository are in each state. A lander clears the trouble of
-- a project for which nothing waits.
SELECT state, (SELECT count(*) FROM project
               WHERE url IS NOT NULL AND (trouble IS NULL) = (state = 'ok')) AS projects
FROM unnest('{ok,troubled}'::text[]) AS state
