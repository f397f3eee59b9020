-- A page of $3 runs, newest first, after the one with id $1; only those that the reader $2 may read.
-- They are those whose ids are above $4, or among $5. A value that is stored in chunks, whose payload
-- begins with NUL, is left out.
SELECT id, reflex, version, verified, environment AS env, state, outcome, error_type, wall_ms,
       cpu_ms, memory_peak_bytes, trust_delta, trust_score, submitted_at, finished_at,
       error_message,
       CASE WHEN substr(inputs, 1, 1) <> '\x00' THEN inputs END AS inputs,
       CASE WHEN substr(output, 1, 1) <> '\x00' THEN output END AS output,
       array_remove(ARRAY[CASE WHEN substr(inputs, 1, 1) = '\x00' THEN 'inputs' END,
                          CASE WHEN substr(output, 1, 1) = '\x00' THEN 'output' END],
                    NULL) AS left_out,
       (SELECT trust::bigint FROM reflex WHERE reflex.id = run.reflex_id AND version_id IS NOT NULL)
           AS trust_now
FROM ((SELECT id FROM job
       -- The concatenation rules out the partial index of runs, which would be read whole.
       WHERE kind || '' = 'run' AND id > $4::bigint
         AND id < coalesce($1::bigint, 9223372036854775807)
         AND may_read($2::bigint, token_id, audience)
       ORDER BY id DESC LIMIT $3::bigint)
      UNION
      (SELECT found.id FROM unnest($5::bigint[]) AS asked(id), LATERAL (
           SELECT id FROM job
           WHERE job.id = asked.id AND kind || '' = 'run'
             AND may_read($2::bigint, token_id, audience)
           OFFSET 0) AS found
       WHERE asked.id <= $4::bigint AND asked.id < coalesce($1::bigint, 9223372036854775807))
      ORDER BY id DESC LIMIT $3::bigint) AS page(job_id),
     LATERAL (SELECT * FROM job_detail WHERE id = page.job_id OFFSET 0) AS run
ORDER BY id DESC
