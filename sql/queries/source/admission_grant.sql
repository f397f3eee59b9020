-- $4 are the jobs' needs besides their labels, separated by spaces. With $5 they get one attempt,
-- and with $6 they wait for a person.
UPDATE queue
SET awaits_source = NULL, timeout_ms = $2::bigint, memory_mb = $3::bigint,
    needs = needs || string_to_array($4::text, ' '),
    attempts_max = CASE WHEN $5::bigint <> 0 THEN 1 ELSE attempts_max END,
    awaits_approval = $6::bigint <> 0
WHERE job_id = ANY ($1::bigint[])
