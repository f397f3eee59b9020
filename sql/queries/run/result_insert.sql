-- Records the results whose lease still stands, and returns them in the order given.
-- "+ 0" keeps the planner on the primary key, here and wherever a lease is checked.
WITH given AS MATERIALIZED (
    SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::text[], $5::bytea[],
                         $6::bytea[], $7::text[], $8::text[], $9::text[], $10::text[],
                         $11::bigint[], $12::bigint[], $13::bigint[], $14::bigint[],
                         $15::text[]) WITH ORDINALITY
        AS given(worker_id, job_id, attempt, outcome, output, files, error_type, error_message,
                 traceback, warnings, wall_us, cpu_us, memory_peak_bytes, tokens, pinned, place)
), ended AS (
    DELETE FROM queue USING given
    WHERE queue.job_id = given.job_id AND queue.attempt = given.attempt
      AND queue.worker_id + 0 = given.worker_id
    RETURNING given.*, queue.spent, queue.needs, queue.leased_at
), accepted AS MATERIALIZED (
    SELECT ended.*, job.kind, job.reflex_id, job.source_id
    FROM ended JOIN job ON job.id = ended.job_id
), recorded AS (
    INSERT INTO result (job_id, worker_id, attempt, attempts, trust, outcome, output, files,
                        error_type, error_message, traceback, warnings, wall_us, cpu_us,
                        memory_peak_bytes, tokens, grants, pinned, leased_at)
    SELECT job_id, worker_id, attempt, spent + 1, (SELECT trust FROM reflex WHERE id = reflex_id),
           outcome, output, files, error_type, error_message, traceback,
           string_to_array(warnings, E'\n'), wall_us, cpu_us, memory_peak_bytes, tokens,
           CASE WHEN needs IS NOT NULL THEN grants_in(needs) END, string_to_array(pinned, ' '),
           leased_at
    FROM accepted
)
SELECT job_id, kind, outcome,
       (SELECT id FROM version
        WHERE version.reflex_id = accepted.reflex_id AND version.source_id = accepted.source_id)
           AS version_id
FROM accepted ORDER BY place
