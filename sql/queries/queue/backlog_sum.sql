-- Counts the unfinished jobs of token $1.
SELECT sum(jobs)::bigint AS jobs FROM backlog WHERE token_id = $1::bigint
