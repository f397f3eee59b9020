-- Each test's result in CI runs and patches, and the views of those.

-- One run of a suite on one tree. lib/store/test_history.h says why the tests are in arrays.
CREATE TABLE test_suite (
    flow_id bigint REFERENCES flow ON DELETE CASCADE,
    purpose text CONSTRAINT test_suite_purpose_known CHECK (purpose IN ('ci', 'base', 'patched')),
    variant text, -- It is empty if there is no matrix.
    tree text, -- It is null for a CI run, whose own row has it.
    recorded_at timestamptz NOT NULL DEFAULT now(),
    has_failures boolean NOT NULL,
    -- These three have an item for each test.
    names text[] NOT NULL,
    outcomes text[] NOT NULL,
    durations_ms float8[] NOT NULL,
    -- The tests that the gate's reruns showed to be flaky: on the base too, and only with the patch.
    flaky text[] NOT NULL,
    unsteady text[] NOT NULL,
    PRIMARY KEY (flow_id, purpose, variant)
);
CREATE INDEX test_suite_by_age ON test_suite (recorded_at);

-- The default method is several times slower on a large suite, but a server may lack this one.
DO $$
BEGIN
    ALTER TABLE test_suite ALTER names SET COMPRESSION lz4, ALTER outcomes SET COMPRESSION lz4,
                           ALTER durations_ms SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END $$;
