-- Build $1 revises source $2, whose suite is $3. It mends run $4 with the error $5 and the test $6.
UPDATE build
SET base_source_id = $2::bigint, base_tests = $3::text, run_id = $4::bigint, run_error = $5::text,
    run_test = $6::text, material = $7::text
WHERE id = $1::bigint
