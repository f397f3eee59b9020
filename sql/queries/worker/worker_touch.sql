-- Renews every lease of worker $1, whose key is $11. Returns no row if a later sync of that worker
-- came first, or if the id is that of another key's worker.
INSERT INTO worker (id, sequence, name, slots, isolation, lease, present, trouble, python, offers,
                    key_id, seen_at)
VALUES ($1::bigint, $2::bigint, $3::text, $4::bigint, $5::text, $6::bigint * interval '1 ms',
        $7::bigint <> 0, $8::text, $9::text, $10::text[], $11::bigint, clock_timestamp())
ON CONFLICT (id) DO UPDATE
SET sequence = excluded.sequence, lease = excluded.lease, present = excluded.present,
    trouble = excluded.trouble, seen_at = excluded.seen_at
WHERE worker.sequence < excluded.sequence AND worker.key_id IS NOT DISTINCT FROM excluded.key_id
RETURNING drained, xmax = 0 AS is_new
