-- For runs, each of the outcomes $1 has a row, so that a counter is there before it first moves.
-- The kinds $2 are left out.
SELECT kind, outcome, sum(jobs)::bigint AS jobs
FROM (SELECT kind, outcome, jobs FROM tally WHERE kind <> ALL ($2::text[])
      UNION ALL SELECT 'run', unnest($1::text[]), 0) AS counted
GROUP BY kind, outcome ORDER BY kind, outcome
