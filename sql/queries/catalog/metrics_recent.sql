-- The latest $3 runs that executed, in the order in which they were recorded.
SELECT id, outcome, wall_ms, trust_score AS trust
FROM (SELECT * FROM job_detail
      WHERE kind = 'run' AND reflex_id = $1::bigint AND ($2::bigint IS NULL OR version_id = $2)
        AND wall_ms IS NOT NULL
      ORDER BY id DESC LIMIT $3::bigint) AS latest
ORDER BY finished_at, (SELECT number FROM trust_event WHERE job_id = latest.id), id
