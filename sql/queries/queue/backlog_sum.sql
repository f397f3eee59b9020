SELECT sum(jobs)::bigint AS jobs FROM backlog WHERE token_id = $1::bigint
