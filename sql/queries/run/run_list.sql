-- A page of $3 runs, newest first, after the one with id $1; only those that the reader $2 may read;
-- and given a name $4, only of that reflex. Each of the two cases has its index; with an
-- equality, the second could be planned on the first's.
SELECT id, reflex, version, verified, environment AS env, state, outcome, error_type, wall_ms,
       cpu_ms, memory_peak_bytes, trust_delta, trust_score, submitted_at, finished_at
FROM ((SELECT id FROM job
       WHERE $4::text IS NULL AND kind = 'run' AND id < coalesce($1::bigint, 9223372036854775807)
         AND may_read($2::bigint, token_id, audience)
       ORDER BY id DESC LIMIT $3::bigint)
      UNION ALL
      (SELECT own.id FROM reflex, LATERAL (
           SELECT id FROM job
           WHERE reflex_id >= reflex.id AND kind = 'run'
             AND may_read($2::bigint, token_id, audience)
             AND (reflex_id, id) < (reflex.id, coalesce($1::bigint, 9223372036854775807))
           ORDER BY reflex_id DESC, id DESC LIMIT $3::bigint) AS own
       WHERE name = $4::text)) AS page(job_id),
     LATERAL (SELECT * FROM job_detail WHERE id = page.job_id OFFSET 0) AS run
ORDER BY id DESC
