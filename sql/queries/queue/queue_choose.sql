-- Chooses and locks the next $1 jobs that suit any of the workers $2, which all offer $3. Tokens
-- take turns, and the one that has gone longest unserved is first. A lane is one token's queued
-- jobs that have the same needs; only the head of each lane is read.
WITH RECURSIVE lane AS ( -- This takes one step through the index for each lane.
    (SELECT token_id, lane_of(needs) AS id, needs FROM queue WHERE state = 'queued'
     ORDER BY 1, 2 LIMIT 1)
    UNION ALL
    SELECT next.* FROM lane CROSS JOIN LATERAL (
        SELECT token_id, lane_of(needs), needs FROM queue
        WHERE state = 'queued' AND (token_id, lane_of(needs)) > (lane.token_id, lane.id)
        ORDER BY 1, 2 LIMIT 1) AS next
), chosen AS MATERIALIZED (
    SELECT next.*, token.id AS token_id, token.served_at,
           row_number() OVER (PARTITION BY token.id ORDER BY next.turn, trust DESC, job_id) AS round
    FROM lane
    CROSS JOIN LATERAL (SELECT id, served_at FROM token WHERE id = lane.token_id OFFSET 0) AS token
    CROSS JOIN LATERAL (
        SELECT job_id, turn, trust FROM queue
        WHERE token_id = token.id AND lane_of(needs) = lane.id AND state = 'queued'
          AND suits_any(queue, $2::bigint[], string_to_array($3::text, ' '))
          AND (priority IS NULL OR NOT gives_way(token_id, priority, needs))
        ORDER BY turn, trust DESC, job_id LIMIT $1::bigint
        FOR UPDATE SKIP LOCKED -- Concurrent claims pass each other instead of waiting.
    ) AS next
    WHERE lane.needs IS NULL OR lane.needs <@ string_to_array($3::text, ' ')
    ORDER BY round, token.served_at, trust DESC, job_id LIMIT $1::bigint
), free AS MATERIALIZED ( -- Brokers serve tokens in any order, so waiting could deadlock.
    SELECT id FROM token WHERE id = ANY (ARRAY(SELECT token_id FROM chosen))
    FOR NO KEY UPDATE SKIP LOCKED
), served AS (
    UPDATE token SET turn = greatest(token.turn, reached.turn), served_at = clock_timestamp()
    FROM (SELECT token_id, max(nullif(turn, last_turn())) AS turn FROM chosen GROUP BY token_id)
        AS reached
    WHERE token.id = reached.token_id AND token.id IN (SELECT id FROM free)
)
SELECT array_agg(job_id ORDER BY round, served_at, trust DESC, job_id) AS jobs, count(*) FROM chosen
