-- The files that token $2 last sent as the environment $1. Never another's: they may hold secrets.
-- What a promotion or a pin has ordered does not count, since it repeats the files of anyone's run.
SELECT environment_files FROM job
WHERE environment = $1::text AND token_id = $2::bigint AND environment_files IS NOT NULL
  AND kind <> 'trial' AND NOT EXISTS (SELECT FROM task WHERE job_id = job.id)
ORDER BY id DESC LIMIT 1
