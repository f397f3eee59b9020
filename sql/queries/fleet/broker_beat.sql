-- Records that broker $1 is listening for workers, at the address $3. After a gap of over $2
-- milliseconds, the broker counts as newly started.
INSERT INTO broker (id, address, listening_since, seen_at)
VALUES ($1::bigint, $3::text, clock_timestamp(), clock_timestamp())
ON CONFLICT (id) DO UPDATE
SET listening_since = CASE WHEN excluded.seen_at - broker.seen_at > $2::bigint * interval '1 ms'
                           THEN excluded.seen_at ELSE broker.listening_since END,
    seen_at = excluded.seen_at, address = excluded.address
