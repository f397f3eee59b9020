-- The jobs that ended in each of the latest $2 steps of $1 seconds. The last step is not over.
-- $3 has the outcomes that are failures; a promotion's trials are meant to meet some. A job whose
-- tests failed is tallied as `failed`. The kinds $4 are left out.
SELECT step AS at, coalesce(sum(jobs) FILTER (WHERE outcome = 'ok'), 0)::bigint AS ok,
       coalesce(sum(jobs) FILTER (WHERE has_failed), 0)::bigint AS failed,
       coalesce(sum(jobs) FILTER (WHERE outcome <> 'ok' AND NOT has_failed), 0)::bigint AS other,
       (sum(wall_us) / sum(jobs) FILTER (WHERE wall_place >= 0) / 1000)::float8 AS wall_ms,
       (sum(wait_us) / sum(jobs) FILTER (WHERE wait_place >= 0) / 1000)::float8 AS wait_ms
FROM (SELECT $1::bigint * interval '1 s' AS width) AS given
CROSS JOIN LATERAL (SELECT date_bin(width, now(), 'epoch') - back * width AS step
                    FROM generate_series(0, $2::bigint - 1) AS back) AS steps
LEFT JOIN (SELECT *, outcome = 'failed' OR outcome = ANY ($3::text[]) AND kind NOT LIKE '%trial'
                         AS has_failed
           FROM tally WHERE kind <> 'inspect' AND kind <> ALL ($4::text[])) AS tally
       ON tally.at >= step AND tally.at < step + width
GROUP BY step ORDER BY step
