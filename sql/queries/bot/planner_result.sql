-- Job $1, if token $2 had the verified reflex named $3 run it.
SELECT outcome, output, error_type, error_message FROM job_detail
WHERE id = $1::bigint AND token_id = $2::bigint AND reflex = $3::text AND verified
