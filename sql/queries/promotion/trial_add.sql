INSERT INTO trial (promotion_id, job_id, stage, purpose, label, expected)
SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::text[], $5::text[], $6::bytea[])
