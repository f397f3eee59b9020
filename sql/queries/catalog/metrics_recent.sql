-- Lists the latest $3 runs that executed, in the order in which they were recorded.
SELECT id, outcome, wall_ms, trust_score AS trust
FROM (SELECT job_id FROM result
      WHERE job_kind = 'run' AND job_reflex BETWEEN $1::bigint AND $1
        AND ($2::bigint IS NULL OR job_source = (SELECT source_id FROM version WHERE id = $2))
        AND wall_us IS NOT NULL
      ORDER BY job_reflex DESC, job_id DESC LIMIT $3::bigint) AS page,
     LATERAL (SELECT * FROM job_detail WHERE id = page.job_id OFFSET 0) AS latest
ORDER BY finished_at, (SELECT number FROM trust_event WHERE job_id = latest.id), id
