-- A CI run goes once retention has removed all its jobs. A run that ended while it waited for a
-- branch has had none, and goes $1 days after its end.
DELETE FROM flow
WHERE type = 'ci' AND finished_at IS NOT NULL
  AND (finished_at < now() - $1::float8 * interval '1 day'
       OR EXISTS (SELECT FROM task WHERE flow_id = flow.id))
  AND NOT EXISTS (SELECT FROM task JOIN job ON job.id = job_id WHERE flow_id = flow.id)
