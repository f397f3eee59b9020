-- The seed comes from the content, so that asking again cannot draw easier inputs.
INSERT INTO promotion (reflex_id, source_id, tests, environment_files, settings, skips, summary,
                       given_class, environment, id, force_reason)
SELECT $1::bigint, id, $3::bytea, $4::bytea,
       $5::text::jsonb
           || jsonb_build_object('seed', ('x' || encode(substr(hash, 1, 4), 'hex'))::bit(31)::int),
       $6::text[], $7::text, $8::text, $9::text, $10::bigint, $11::text
FROM source WHERE id = $2::bigint
