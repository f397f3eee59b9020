-- Use is the time in cells, as a share of what its slots had while it was there.
SELECT name AS worker, enrolled_as, state, slots, coalesce(done.jobs, 0) AS jobs,
       round(coalesce(busy_s, 0), 1)::float8 AS busy_s,
       round(coalesce(cpu_s, 0), 1)::float8 AS cpu_s,
       round(least(100, 100 * coalesce(busy_s, 0) / greatest(
           slots * extract(epoch FROM seen_at - greatest(joined_at, $1::timestamptz)), 0.001)),
           1)::float8 AS use_percent,
       seen_at
FROM worker_detail
LEFT JOIN (SELECT worker_id, count(*) AS jobs, sum(wall_us) / 1e6 AS busy_s,
                  sum(cpu_us) / 1e6 AS cpu_s
           FROM result WHERE finished_at >= $1::timestamptz GROUP BY worker_id) AS done
    ON worker_id = id
WHERE seen_at >= $1::timestamptz
ORDER BY present DESC, busy_s DESC, name LIMIT $2::bigint
