-- Gives a row of percentiles for each measure, over the latest $3 runs that executed. As in
-- run_list.sql, BETWEEN keeps the planner on the reflex's index.
WITH latest AS (
    SELECT wall_us / 1000::float8 AS wall_ms, cpu_us / 1000::float8 AS cpu_ms, memory_peak_bytes,
           payload_size(output) AS return_bytes, tokens
    FROM result
    WHERE job_kind = 'run' AND job_reflex BETWEEN $1::bigint AND $1
      AND ($2::bigint IS NULL OR job_source = (SELECT source_id FROM version WHERE id = $2))
      AND wall_us IS NOT NULL
    ORDER BY job_reflex DESC, job_id DESC LIMIT $3::bigint
)
SELECT measure, percentile_disc(0.5) WITHIN GROUP (ORDER BY value) AS p50,
       percentile_disc(0.95) WITHIN GROUP (ORDER BY value) AS p95,
       percentile_disc(0.99) WITHIN GROUP (ORDER BY value) AS p99, max(value) AS max
FROM (VALUES (1, 'wall_ms'), (2, 'cpu_ms'), (3, 'memory_peak_bytes'), (4, 'return_bytes'),
             (5, 'tokens')) AS measures(place, measure)
LEFT JOIN (SELECT ARRAY[wall_ms, cpu_ms, memory_peak_bytes, return_bytes, tokens] AS figures
           FROM latest) AS run ON true
CROSS JOIN LATERAL (SELECT figures[place] AS value) AS chosen
GROUP BY place, measure ORDER BY place
