-- Broker $1 is listening. After a gap of more than $2 milliseconds it counts as newly started.
INSERT INTO broker (id, listening_since, seen_at)
VALUES ($1::bigint, clock_timestamp(), clock_timestamp())
ON CONFLICT (id) DO UPDATE
SET listening_since = CASE WHEN excluded.seen_at - broker.seen_at > $2::bigint * interval '1 ms'
                           THEN excluded.seen_at ELSE broker.listening_since END,
    seen_at = excluded.seen_at
