-- A build may revise a reflex that exists. Its first job then runs the suite on the source that it
-- starts from, and so keeps the suite's other files and the environment.
ALTER TABLE build
    ADD base_source_id bigint REFERENCES source,
    ADD base_tests text, -- The suite as it was.
    ADD run_id bigint, -- The failed run that it mends.
    ADD run_error text, -- What the report of a test must mention if it shows that run's failure.
    ADD run_test text, -- The test that the fleet has made of that run.
    ADD material text, -- What each prompt quotes: the source, the suite, the run and the findings.
    ADD warning text;

CREATE OR REPLACE VIEW report.builds AS
SELECT detail.id, reflex.name AS reflex, state, detail.goal, detail.detail,
       token.name AS requested_by, requested_at, finished_at, tries,
       (SELECT label FROM version
        WHERE reflex_id = reflex.id AND source_id = base_source_id) AS revises,
       run_id, warning
FROM build_detail AS detail
JOIN build ON build.id = detail.id
JOIN reflex ON reflex.id = detail.reflex_id
JOIN token ON token.id = token_id;

COMMENT ON COLUMN report.builds.revises IS 'The version that it starts from. Null for a new reflex.';
COMMENT ON COLUMN report.builds.run_id IS 'The failed run that it mends, if any.';
COMMENT ON COLUMN report.builds.warning IS 'Why its tests may not show that this run is mended.';
