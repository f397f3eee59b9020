-- Stores the findings of patch $1. Without $3, it keeps the lists that it has.
UPDATE patch
SET summary = $2::text::json, lists = coalesce($3::bytea, lists), judged_at = clock_timestamp()
WHERE id = $1::bigint
