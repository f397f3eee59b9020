-- Stores the findings of patch $1. Without $3 or $4, it keeps the lists or the hidden tests' result
-- that it has. With $5, the patch gives back its attempt at its task.
UPDATE patch
SET summary = $2::text::json, lists = coalesce($3::bytea, lists),
    hidden_result = coalesce($4::text::json, hidden_result),
    returns_attempt = returns_attempt OR $5::bigint <> 0, judged_at = clock_timestamp()
WHERE id = $1::bigint
