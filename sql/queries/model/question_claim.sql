-- The oldest question that nobody is asking, for $1 ms. Those that hold up no work come last.
UPDATE question SET claimed_until = now() + $1::bigint * interval '1 ms'
WHERE id = (SELECT id FROM question WHERE finished_at IS NULL AND claimed_until < now()
            ORDER BY purpose IN ('explanation', 'health'), id LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING id, subject_id, prompt
