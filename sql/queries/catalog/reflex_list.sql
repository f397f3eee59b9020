-- A page of $2 reflexes whose names come after $1.
SELECT name, version, state, classification, trust, passes, failures, summary, serving
FROM reflex_detail WHERE name > coalesce($1::text, '') ORDER BY name LIMIT $2::bigint
