-- Of runs' own times; or with $1, of their waits for a worker. Each bucket includes those before.
SELECT (bucket_bounds_us())[place + 1] / 1e6::float8 AS up_to_s,
       coalesce(sum(jobs) OVER (ORDER BY place), 0)::bigint AS jobs,
       coalesce(sum(total_us) OVER (ORDER BY place), 0) / 1e6::float8 AS total_s
FROM generate_series(0, cardinality(bucket_bounds_us())) AS place
LEFT JOIN (SELECT CASE WHEN $1::bigint <> 0 THEN wait_place ELSE wall_place END AS place,
                  sum(jobs) AS jobs,
                  sum(CASE WHEN $1::bigint <> 0 THEN wait_us ELSE wall_us END) AS total_us
           FROM tally WHERE kind = 'run' GROUP BY 1) AS counted USING (place)
ORDER BY place
