-- The finished jobs of promotion $1, with the first $2 bytes of their inputs.
SELECT job.id, purpose, label, job.kind, outcome, error_type, error_message, wall_us,
       memory_peak_bytes, job.inputs, substr(payload_bytes(job.inputs), 1, $2::bigint::int) AS head,
       expected, CASE WHEN expected IS NULL THEN output ELSE answer_of(job.id) END AS output
FROM trial JOIN job ON job.id = trial.job_id JOIN result ON result.job_id = job.id
WHERE promotion_id = $1::bigint ORDER BY trial.job_id
