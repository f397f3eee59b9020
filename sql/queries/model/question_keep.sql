-- Has the claim on question $1 last $2 ms from now. There is no row if it has been finished.
UPDATE question SET claimed_until = now() + $2::bigint * interval '1 ms'
WHERE id = $1::bigint AND finished_at IS NULL RETURNING id
