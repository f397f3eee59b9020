-- Queues a job that inspects the sources $2, whose tree is $3, ahead of token $1's other work.
WITH added AS (
    INSERT INTO job (token_id, kind, files) VALUES ($1::bigint, 'inspect', $3::bytea) RETURNING id
), marked AS (
    UPDATE source SET inspect_job_id = added.id FROM added WHERE source.id = ANY ($2::bigint[])
)
INSERT INTO queue (job_id, token_id, turn, trust, timeout_ms, memory_mb, attempts_max)
SELECT added.id, token.id, token.turn, 0, $4::bigint, $5::bigint, $6::bigint
FROM added, token WHERE token.id = $1::bigint
