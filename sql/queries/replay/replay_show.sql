-- Replay $1, for the reader $2. Its outcome is null until its job has ended.
SELECT job.id, flow_id AS subject_id, finding::text, outcome AS _outcome, output AS _output,
       error_message AS _error
FROM replay JOIN job ON job.id = replay.job_id LEFT JOIN result ON result.job_id = job.id
WHERE replay.job_id = $1::bigint AND may_read($2::bigint, job.token_id, job.audience)
