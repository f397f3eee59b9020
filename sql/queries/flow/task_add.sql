INSERT INTO task (flow_id, job_id, check_name, purpose, round, label, expected, is_cached)
SELECT flow_id, job_id, check_name, purpose, round, label, expected, is_cached <> 0
FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::text[], $5::bigint[], $6::text[],
            $7::bytea[], $8::bigint[])
    AS given(flow_id, job_id, check_name, purpose, round, label, expected, is_cached)
