SELECT reflex.name AS reflex, runs, round(p[1] / 1000.0, 1)::float8 AS p50_ms,
       round(p[2] / 1000.0, 1)::float8 AS p95_ms, round(p[3] / 1000.0, 1)::float8 AS max_ms,
       timeouts
FROM (SELECT reflex_id, cardinality(times) AS runs, timeouts, percentiles(times) AS p
      FROM (SELECT job_reflex AS reflex_id, array_agg(wall_us) AS times,
                   count(*) FILTER (WHERE outcome = 'timeout') AS timeouts
            FROM result
            WHERE job_kind = 'run' AND wall_us IS NOT NULL AND finished_at >= $1::timestamptz
            GROUP BY job_reflex) AS gathered
      OFFSET 0) AS timed
JOIN reflex ON reflex.id = reflex_id
ORDER BY p[2] DESC, reflex.name LIMIT $2::bigint
