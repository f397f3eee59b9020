SELECT reflex.name AS reflex, runs, round(p[1] / 1000.0, 1)::float8 AS p50_ms,
       round(p[2] / 1000.0, 1)::float8 AS p95_ms, round(p[3] / 1000.0, 1)::float8 AS max_ms,
       timeouts
FROM (SELECT reflex_id, count(*) AS runs, count(*) FILTER (WHERE outcome = 'timeout') AS timeouts,
             percentile_disc(ARRAY[0.5, 0.95, 1]) WITHIN GROUP (ORDER BY wall_us) AS p
      FROM job JOIN result ON job_id = job.id
      WHERE kind = 'run' AND wall_us IS NOT NULL AND finished_at >= $1::timestamptz
      GROUP BY reflex_id) AS timed
JOIN reflex ON reflex.id = reflex_id
ORDER BY p[2] DESC, reflex.name LIMIT $2::bigint
