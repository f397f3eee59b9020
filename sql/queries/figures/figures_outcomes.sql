-- For runs, each of the outcomes $1 has a row, so that a counter is there before it first moves.
-- Bots read these figures, which must not tell them how a job with hidden tests has ended.
SELECT kind, outcome, sum(jobs)::bigint AS jobs
FROM (SELECT kind, outcome, jobs FROM tally WHERE kind <> 'hidden_tests'
      UNION ALL SELECT 'run', unnest($1::text[]), 0) AS counted
GROUP BY kind, outcome ORDER BY kind, outcome
