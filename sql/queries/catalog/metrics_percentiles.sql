-- A row for each measure, over the latest $3 runs that executed.
WITH latest AS (
    SELECT wall_ms, cpu_ms, memory_peak_bytes, return_bytes, tokens FROM job_detail
    WHERE kind = 'run' AND reflex_id = $1::bigint AND ($2::bigint IS NULL OR version_id = $2)
      AND wall_ms IS NOT NULL
    ORDER BY id DESC LIMIT $3::bigint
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
