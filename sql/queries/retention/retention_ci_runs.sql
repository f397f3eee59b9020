-- A CI run goes once retention has removed all its jobs.
DELETE FROM flow
WHERE type = 'ci' AND finished_at IS NOT NULL
  AND NOT EXISTS (SELECT FROM task JOIN job ON job.id = job_id WHERE flow_id = flow.id)
