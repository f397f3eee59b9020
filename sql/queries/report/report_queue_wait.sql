SELECT token.name AS submitted_by, kind, coalesce(started, 0) AS started,
       round(p[1] / 1000.0, 1)::float8 AS p50_ms,
       round(p[2] / 1000.0, 1)::float8 AS p95_ms,
       round(p[3] / 1000.0, 1)::float8 AS max_ms, coalesce(waiting, 0) AS waiting,
       round(extract(epoch FROM now() - oldest), 1)::float8 AS oldest_s
FROM (SELECT token_id, kind, cardinality(waits) AS started, percentiles(waits) AS p
      FROM (SELECT job_token AS token_id, job_kind AS kind, array_agg(wait_us) AS waits FROM result
            WHERE leased_at >= $1::timestamptz GROUP BY 1, 2) AS gathered
      OFFSET 0) AS past
FULL JOIN (SELECT job.token_id, kind, count(*) AS waiting, min(submitted_at) AS oldest
           FROM queue JOIN job ON job.id = job_id WHERE worker_id IS NULL
           GROUP BY 1, 2) AS present USING (token_id, kind)
JOIN token ON token.id = token_id
ORDER BY greatest(p[2] * interval '1 us', now() - oldest) DESC, 1, 2 LIMIT $2::bigint
