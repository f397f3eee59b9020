-- How many of the projects that have a repository are in each state. A remote's trouble stalls its
-- project only while something waits for that remote.
WITH remote AS MATERIALIZED (
    SELECT CASE WHEN trouble IS NULL THEN 'ok'
                WHEN queue_length + waiting_patches + waiting_ci_runs = 0 THEN 'troubled'
                ELSE 'stalled' END AS state
    FROM project_detail WHERE url IS NOT NULL
)
SELECT state, (SELECT count(*) FROM remote WHERE remote.state = known.state) AS projects
FROM unnest('{ok,troubled,stalled}'::text[]) AS known(state)
