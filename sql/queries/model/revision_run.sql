-- Run $1 of the reflex named $2, if the reader $3 may read it. Without $1, it is the latest of that
-- reflex's last 1,000 runs that has one of the outcomes $4, and that $3 may read.
SELECT run.id, (SELECT label FROM version WHERE id = run.version_id) AS version, outcome,
       error_type, error_message, traceback, wall_ms, run.inputs, run.environment,
       (SELECT environment_files FROM job WHERE id = run.id)
FROM (SELECT $1::bigint AS id WHERE $1::bigint IS NOT NULL
      UNION ALL
      (SELECT id FROM job
       WHERE $1::bigint IS NULL AND kind = 'run'
         AND reflex_id = (SELECT id FROM reflex WHERE name = $2::text)
       ORDER BY id DESC LIMIT 1000)) AS wanted,
     LATERAL (SELECT * FROM job_detail WHERE id = wanted.id OFFSET 0) AS run
WHERE kind = 'run' AND reflex = $2::text AND may_read($3::bigint, token_id, audience)
  AND ($1::bigint IS NOT NULL OR outcome = ANY ($4::text[]))
ORDER BY run.id DESC LIMIT 1
