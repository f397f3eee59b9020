-- The retest of landing $1 has failed the tests in the JSON array $2.
UPDATE landing SET failure = json_build_object('tests', $2::text::json) WHERE id = $1::bigint
