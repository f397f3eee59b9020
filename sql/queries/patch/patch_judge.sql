UPDATE patch SET summary = $2::text::json, lists = $3::bytea, judged_at = clock_timestamp()
WHERE id = $1::bigint
