-- A page of $3 runs, newest first, after the one with id $1; given a token $2, only of that token.
SELECT id, reflex, version, verified, environment AS env, state, outcome, error_type, wall_ms,
       cpu_ms, memory_peak_bytes, trust_delta, trust_score, submitted_at, finished_at
FROM job_detail
WHERE kind = 'run' AND id < coalesce($1::bigint, 9223372036854775807)
  AND token_id = coalesce($2::bigint, token_id)
ORDER BY id DESC LIMIT $3::bigint
