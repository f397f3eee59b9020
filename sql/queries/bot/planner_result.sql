-- Gives the result of job $1, if that is a verified run of the reflex named $3 by token $2.
SELECT outcome, output, error_type, error_message FROM job_detail
WHERE id = $1::bigint AND token_id = $2::bigint AND reflex = $3::text AND verified
