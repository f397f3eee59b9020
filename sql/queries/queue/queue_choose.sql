-- The next $1 jobs that suit worker $2, in order. Tokens take turns, the longest unserved first.
WITH chosen AS MATERIALIZED (
    SELECT next.*, token.id AS token_id, token.served_at,
           row_number() OVER (PARTITION BY token.id ORDER BY next.turn, trust DESC, job_id) AS round
    FROM token CROSS JOIN LATERAL (
        SELECT job_id, turn, trust FROM queue
        WHERE token_id = token.id AND state = 'queued'
          AND suits(queue, $2::bigint, (SELECT offers FROM worker WHERE id = $2::bigint))
        ORDER BY turn, trust DESC, job_id LIMIT $1::bigint
        FOR UPDATE SKIP LOCKED -- Concurrent claims pass each other instead of waiting.
    ) AS next
    ORDER BY round, token.served_at, trust DESC, job_id LIMIT $1::bigint
), served AS (
    UPDATE token SET turn = greatest(token.turn, reached.turn), served_at = clock_timestamp()
    FROM (SELECT token_id, max(turn) AS turn FROM chosen GROUP BY token_id) AS reached
    WHERE token.id = reached.token_id
)
SELECT array_agg(job_id ORDER BY round, served_at, trust DESC, job_id) AS jobs FROM chosen
