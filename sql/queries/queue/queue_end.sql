-- Ends those of the jobs $1 that are unfinished, with an outcome that no worker reported.
WITH ended AS (
    DELETE FROM queue WHERE job_id = ANY ($1::bigint[]) RETURNING job_id, worker_id, attempt, spent
)
INSERT INTO result (job_id, worker_id, attempt, attempts, trust, outcome, error_type, error_message,
                    job_kind, job_token, job_reflex, job_source)
SELECT job_id, worker_id, attempt, spent + (worker_id IS NOT NULL)::int, reflex.trust,
       $2::text, $3::text, $4::text, kind, token_id, reflex_id, source_id
FROM ended CROSS JOIN LATERAL (SELECT * FROM job WHERE id = job_id OFFSET 0) AS job
LEFT JOIN reflex ON reflex.id = job.reflex_id
RETURNING job_id, worker_id
