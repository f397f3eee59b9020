-- Renews every lease of the workers $1, whose keys are $11, and adds those that are new. A worker
-- gets no row if a later sync of its own came first, or if its id belongs to another key's worker.
INSERT INTO worker (id, sequence, name, slots, isolation, lease, present, trouble, python, offers,
                    key_id, seen_at)
SELECT id, sequence, name, slots, isolation, lease_ms * interval '1 ms', stays <> 0, trouble, python,
       string_to_array(offers, ' '), key_id, clock_timestamp()
FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::bigint[], $5::text[], $6::bigint[],
            $7::bigint[], $8::text[], $9::text[], $10::text[], $11::bigint[])
    AS given(id, sequence, name, slots, isolation, lease_ms, stays, trouble, python, offers, key_id)
ORDER BY id
ON CONFLICT (id) DO UPDATE
SET sequence = excluded.sequence, lease = excluded.lease, present = excluded.present,
    trouble = excluded.trouble, seen_at = excluded.seen_at
WHERE worker.sequence < excluded.sequence AND worker.key_id IS NOT DISTINCT FROM excluded.key_id
RETURNING array_position($1::bigint[], id) AS place, drained, xmax = 0 AS is_new
