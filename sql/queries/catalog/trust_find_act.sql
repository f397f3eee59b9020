SELECT FROM trust_event WHERE version_id = $1::bigint AND token_id = $2::bigint AND cause = $3::text
