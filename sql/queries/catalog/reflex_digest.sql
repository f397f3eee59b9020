-- Gives a digest that changes whenever reflex_catalog.sql would give anyone something else. A
-- source's schema is written once, so it is enough to know whether that has happened.
SELECT left(encode(sha256(convert_to(coalesce(string_agg(
           concat_ws(' ', serving.id, serving.classification, serving.has_schema), ','
           ORDER BY serving.id), ''), 'UTF8')), 'hex'), 32) AS digest
FROM reflex, LATERAL (
    SELECT version.id, version.classification,
           (SELECT input_schema IS NOT NULL FROM source WHERE id = version.source_id) AS has_schema
    FROM version WHERE version.id = reflex.serving_id AND version.state = 'verified'
    OFFSET 0) AS serving
