-- A reflex may declare secrets and named hosts, and a secret may belong to a reflex.

-- Each is a list of names, separated by spaces. `wants_network` stays false for named hosts.
ALTER TABLE source ADD hosts text, ADD secrets text;

ALTER TABLE secret
    ALTER project_id DROP NOT NULL,
    ADD reflex_id bigint REFERENCES reflex,
    ADD CONSTRAINT secret_has_one_holder CHECK (num_nonnulls(project_id, reflex_id) = 1),
    ADD UNIQUE (reflex_id, name);

CREATE FUNCTION prefixed(prefix text, words text) RETURNS text[] STABLE
RETURN ARRAY(SELECT prefix || word FROM regexp_split_to_table(words, '\s') AS word);

-- All that a source asks for beyond an empty cell, separated by spaces, in the words that
-- lib/rules/promotion/widening.h reads.
CREATE FUNCTION declared_grants(source_id bigint) RETURNS text STABLE
RETURN (SELECT array_to_string(
            prefixed('secret:', secrets) || prefixed('host:', hosts)
            || ARRAY[CASE WHEN wants_network THEN 'network' END,
                     CASE WHEN uses_memory THEN 'memory' END, CASE WHEN uses_model THEN 'model' END]
            || prefixed('binary:', binaries) || prefixed('package:', requires), ' ')
        FROM source WHERE id = source_id);

-- Those of the `declared` secrets that no operator has given to the reflex. It runs as its
-- owner, since the reader of report.grants may not read the table `secret`.
CREATE FUNCTION missing_secrets(holder_id bigint, declared text) RETURNS text[]
STABLE SECURITY DEFINER
RETURN ARRAY(SELECT wanted FROM string_to_table(declared, ' ') AS wanted
             WHERE NOT EXISTS (SELECT FROM secret WHERE reflex_id = holder_id AND name = wanted));

CREATE VIEW report.grants AS
SELECT reflex.name AS reflex, version.label AS version,
       source.wants_network AND version.allowed_at IS NOT NULL AS network,
       coalesce(string_to_array(source.hosts, ' '), '{}') AS hosts,
       coalesce(string_to_array(source.secrets, ' '), '{}') AS secrets,
       missing_secrets(reflex.id, source.secrets) AS missing_secrets
FROM reflex
JOIN version ON version.id = reflex.serving_id
JOIN source ON source.id = version.source_id;

COMMENT ON VIEW report.grants IS 'What the serving version of each reflex may reach and read.';
COMMENT ON COLUMN report.grants.reflex IS 'The reflex''s name.';
COMMENT ON COLUMN report.grants.version IS 'The version that `reflex run` runs.';
COMMENT ON COLUMN report.grants.network IS 'Whether it has the whole network.';
COMMENT ON COLUMN report.grants.hosts IS 'The hosts that its ALLOW_EXTERNAL names.';
COMMENT ON COLUMN report.grants.secrets IS 'The secrets that it declares. No view has their values.';
COMMENT ON COLUMN report.grants.missing_secrets IS
    'Those that no operator has set. Its runs are refused while there are any.';
