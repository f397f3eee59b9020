-- The probation of version $1, if it has had one.
SELECT state, passes, passes_needed, detail FROM probation_detail WHERE version_id = $1::bigint
