UPDATE patch SET decided_by = $2::bigint, reason = $3::text WHERE id = $1::bigint
