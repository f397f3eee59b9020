-- The candidate of landing $1 has reached the stage $2, with the failure $3 if it has not passed.
-- The JSON array $4 has the tests that failed by chance, of which a landing keeps a hundred.
UPDATE landing
SET stage = $2::text, failure = $3::text::json,
    flaky = ARRAY(SELECT unnest(flaky) UNION SELECT json_array_elements_text($4::text::json)
                  ORDER BY 1 LIMIT 100)
WHERE id = $1::bigint
