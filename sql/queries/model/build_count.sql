SELECT count(*) AS running FROM flow
WHERE finished_at IS NULL AND type = 'build' AND token_id = $1::bigint
