-- Stores those of the reflex names $2 and the sources $3 (payloads) that are new, for token $1.
-- A source with files has their tree in $4, and its digest in $5.
-- Returns each source's hash, which is null if the source is null or one of its chunks is missing.
WITH given AS MATERIALIZED (
    SELECT name, content, files, coalesce(digest, sha256(payload_bytes(content))) AS hash, place
    FROM unnest($2::text[], $3::bytea[], $4::bytea[], $5::bytea[]) WITH ORDINALITY
        AS given(name, content, files, digest, place)
), sources AS (
    INSERT INTO source (hash, content, files)
    SELECT hash, content, files FROM given
    WHERE hash IS NOT NULL AND NOT EXISTS (SELECT FROM source WHERE source.hash = given.hash)
    ORDER BY hash ON CONFLICT DO NOTHING
), names AS (
    INSERT INTO reflex (name, created_by)
    SELECT name, $1::bigint FROM given
    WHERE NOT EXISTS (SELECT FROM reflex WHERE reflex.name = given.name)
    ORDER BY name ON CONFLICT DO NOTHING
)
SELECT hash FROM given ORDER BY place
