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
