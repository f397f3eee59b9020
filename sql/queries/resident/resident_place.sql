-- Chooses a worker for a new resident of token $4. The workers $1 are attached to this broker, and
-- $2 has their capacities. The choice is the emptiest of them that takes work and offers $3. With
-- $5, the token must also hold fewer places there than are free, so that it leaves some for others.
--
-- If there is no such worker, the counts say why. `with_room` counts the workers where the token
-- has its share, `candidates` adds those that are full, and `workers` adds those not among $1.
WITH fitting AS (
    SELECT id, capacity, capacity - held.total AS room, held.own
    FROM (SELECT id FROM worker WHERE present AND NOT drained AND trouble IS NULL
                                  AND seen_at > now() - lease AND offers @> $3::text[]) AS worker
    LEFT JOIN unnest($1::bigint[], $2::bigint[]) AS attached(id, capacity) USING (id),
    LATERAL (SELECT count(*) AS total, count(*) FILTER (WHERE token_id = $4::bigint) AS own
             FROM resident WHERE worker_id = worker.id AND ended_at IS NULL) AS held
)
SELECT (SELECT id FROM fitting WHERE room > CASE WHEN $5::bigint <> 0 THEN own ELSE 0 END
        ORDER BY room DESC, id LIMIT 1) AS worker_id,
       count(*) FILTER (WHERE room > 0) AS with_room,
       count(*) FILTER (WHERE capacity > 0) AS candidates,
       count(*) FILTER (WHERE capacity IS DISTINCT FROM 0) AS workers,
       (SELECT count(*) FROM resident WHERE ended_at IS NULL AND token_id = $4::bigint) AS own
FROM fitting
