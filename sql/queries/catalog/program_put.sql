-- Stores those of the reflex names $2 and the sources $3 (payloads) that are new, for token $1.
-- Returns each source's hash, which is null if the source is null or one of its chunks is missing.
WITH given AS MATERIALIZED (
    SELECT name, content, sha256(payload_bytes(content)) AS hash, place
    FROM unnest($2::text[], $3::bytea[]) WITH ORDINALITY AS given(name, content, place)
), sources AS (
    INSERT INTO source (hash, content)
    SELECT hash, content FROM given
    WHERE hash IS NOT NULL AND NOT EXISTS (SELECT FROM source WHERE source.hash = given.hash)
    ORDER BY hash ON CONFLICT DO NOTHING
), names AS (
    INSERT INTO reflex (name, created_by)
    SELECT name, $1::bigint FROM given
    WHERE NOT EXISTS (SELECT FROM reflex WHERE reflex.name = given.name)
    ORDER BY name ON CONFLICT DO NOTHING
)
SELECT hash FROM given ORDER BY place
