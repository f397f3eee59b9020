-- Token $3 has made the decision $2 for the reason $4. With $5, it overrules a failure.
UPDATE flow
SET decision = $2::text, decided_by = $3::bigint, reason = $4::text,
    override_reason = CASE WHEN $5::bigint <> 0 THEN $4::text ELSE override_reason END
WHERE id = $1::bigint
RETURNING token_name(decided_by) AS decided_by
