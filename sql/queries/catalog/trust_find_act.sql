-- Returns a row if token $2 has already given version $1 credit for the cause $3.
SELECT FROM trust_event WHERE version_id = $1::bigint AND token_id = $2::bigint AND cause = $3::text
