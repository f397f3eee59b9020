-- A page of $3 runs, newest first, after the one with id $1; given a token $2, only of that token;
-- and given a name $4, only of that reflex. Each of the two cases has its index.
SELECT id, reflex, version, verified, environment AS env, state, outcome, error_type, wall_ms,
       cpu_ms, memory_peak_bytes, trust_delta, trust_score, submitted_at, finished_at
FROM ((SELECT id FROM job
       WHERE $4::text IS NULL AND kind = 'run' AND id < coalesce($1::bigint, 9223372036854775807)
         AND token_id = coalesce($2::bigint, token_id)
       ORDER BY id DESC LIMIT $3::bigint)
      UNION ALL
      (SELECT id FROM job
       WHERE reflex_id = (SELECT id FROM reflex WHERE name = $4::text)
         AND kind = 'run' AND id < coalesce($1::bigint, 9223372036854775807)
         AND token_id = coalesce($2::bigint, token_id)
       ORDER BY id DESC LIMIT $3::bigint)) AS page(job_id),
     LATERAL (SELECT * FROM job_detail WHERE id = page.job_id OFFSET 0) AS run
ORDER BY id DESC
