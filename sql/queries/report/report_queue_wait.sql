SELECT token.name AS submitted_by, kind, coalesce(started, 0) AS started,
       round(extract(epoch FROM p[1]) * 1000, 1)::float8 AS p50_ms,
       round(extract(epoch FROM p[2]) * 1000, 1)::float8 AS p95_ms,
       round(extract(epoch FROM p[3]) * 1000, 1)::float8 AS max_ms, coalesce(waiting, 0) AS waiting,
       round(extract(epoch FROM now() - oldest), 1)::float8 AS oldest_s
FROM (SELECT token_id, kind, count(*) AS started,
             percentile_disc(ARRAY[0.5, 0.95, 1])
                 WITHIN GROUP (ORDER BY leased_at - submitted_at) AS p
      FROM job JOIN result ON job_id = job.id WHERE leased_at >= $1::timestamptz
      GROUP BY 1, 2) AS past
FULL JOIN (SELECT job.token_id, kind, count(*) AS waiting, min(submitted_at) AS oldest
           FROM queue JOIN job ON job.id = job_id WHERE worker_id IS NULL
           GROUP BY 1, 2) AS present USING (token_id, kind)
JOIN token ON token.id = token_id
ORDER BY greatest(p[2], now() - oldest) DESC, 1, 2 LIMIT $2::bigint
