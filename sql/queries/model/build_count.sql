SELECT count(*) AS running FROM build WHERE finished_at IS NULL AND token_id = $1::bigint
