-- A source keeps how it is called: its docstring, and a JSON Schema of its inputs. The sources that
-- are stored already have neither, so a scheduler has them read again.
ALTER TABLE source
    ADD description text,
    ADD input_schema text, -- as JSON
    ADD takes_array boolean NOT NULL DEFAULT false, -- the schema is of an array, not of an object
    ADD reread_job_id bigint, -- the latest inspect job that was ordered only for these three
    ADD reread_at timestamptz; -- when that job was ordered

CREATE INDEX source_without_interface ON source (id)
WHERE inspected AND refusal IS NULL AND input_schema IS NULL;

CREATE OR REPLACE VIEW report.reflexes AS
SELECT name, detail.version, detail.state, detail.classification, trust, detail.summary, versions,
       detail.passes, detail.failures, detail.created_at, serving, source.description,
       source.input_schema::jsonb
FROM reflex_detail AS detail
JOIN version ON version.reflex_id = detail.id AND version.label = detail.version
JOIN source ON source.id = version.source_id;

COMMENT ON COLUMN report.reflexes.description IS
    'The docstrings of the newest version''s file and of its run().';
COMMENT ON COLUMN report.reflexes.input_schema IS 'A JSON Schema of the newest version''s inputs.';
