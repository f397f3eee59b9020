-- Hands promotion $1 back to the scheduler, with a person's decision.
UPDATE promotion
SET state = 'running', decision = $2::text, decided_by = $3::bigint, reason = $4::text,
    given_class = coalesce($5::text, given_class),
    terms = terms || jsonb_strip_nulls(jsonb_build_object('class', $5::text))
WHERE id = $1::bigint
