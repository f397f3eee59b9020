-- Lists up to $2 reflexes whose names come after $1, each with the version that serves, unless that
-- is quarantined or has none of the classes $3. With $4, only the reflex of that name is listed.
SELECT reflex.name, version.label AS version, version.classification, source.description,
       source.input_schema, source.takes_array
FROM reflex
JOIN version ON version.id = reflex.serving_id
JOIN source ON source.id = version.source_id
WHERE reflex.name > coalesce($1::text, '')
  -- The name is written as a range, so that one plan serves with and without it.
  AND reflex.name BETWEEN coalesce($4::text, '') AND coalesce($4::text, chr(1114111))
  AND version.state = 'verified' AND version.classification = ANY ($3::text[])
ORDER BY reflex.name LIMIT $2::bigint
