-- Stores one run of a suite for flow $1, unless that is there: a patch that has waited for a person
-- is judged a second time.
INSERT INTO test_suite (flow_id, purpose, variant, tree, names, outcomes, durations_ms, flaky,
                        unsteady, has_failures)
VALUES ($1::bigint, $2::text, $3::text, $4::text, $5::text[], $6::text[], $7::float8[], $8::text[],
        $9::text[], $6::text[] && '{failed,error}')
ON CONFLICT DO NOTHING
