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
    -- The tests that the gate found flaky: on the base too, and only with the patch.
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

-- Suites with equal `conditions` should have equal results. A run that was not surveyed has no hash
-- of its tree, but equal tar streams are equal trees.
CREATE VIEW test_suite_detail AS
SELECT ci_run.project, ci_run.id AS ci_run_id, patch.id AS patch_id,
       bot.name::text COLLATE "default" AS bot, suite.flow_id, purpose, variant,
       coalesce(suite.tree, ci_run.tree) AS tree, recorded_at, has_failures, names, outcomes,
       durations_ms, flaky, unsteady,
       ROW(coalesce(suite.tree, ci_run.tree, encode(ci_run.tarball, 'hex')), variant,
           ci_run.command, ci_run.is_untrusted, patch.terms ->> 'test_command')::text AS conditions
FROM test_suite AS suite
LEFT JOIN ci_run ON ci_run.id = suite.flow_id
LEFT JOIN patch ON patch.id = suite.flow_id
LEFT JOIN bot ON bot.id = patch.bot_id;

CREATE VIEW report.test_results AS
SELECT project, test, outcome, duration_ms, ci_run_id, patch_id, bot,
       nullif(purpose, 'ci') AS side, nullif(variant, '') AS variant, tree, recorded_at
FROM test_suite_detail, unnest(names, outcomes, durations_ms) AS result(test, outcome, duration_ms);

COMMENT ON VIEW report.test_results IS 'Each test''s result in each CI run and each patch.';
COMMENT ON COLUMN report.test_results.project IS 'The project of its CI run. Null for a patch.';
COMMENT ON COLUMN report.test_results.test IS 'The test''s name, as its runner gives it.';
COMMENT ON COLUMN report.test_results.outcome IS 'passed, failed, error or skipped.';
COMMENT ON COLUMN report.test_results.duration_ms IS 'How long it took, if its runner said.';
COMMENT ON COLUMN report.test_results.ci_run_id IS 'Its row in report.ci_runs. Null for a patch.';
COMMENT ON COLUMN report.test_results.patch_id IS 'Its row in report.patches. Null for a CI run.';
COMMENT ON COLUMN report.test_results.bot IS 'The bot of its patch. Null for a CI run.';
COMMENT ON COLUMN report.test_results.side IS
    'For a patch: base or patched. A base whose results were cached has no rows of its own.';
COMMENT ON COLUMN report.test_results.variant IS 'Its combination of the matrix, if there is one.';
COMMENT ON COLUMN report.test_results.tree IS 'The hash of the files that were tested.';
COMMENT ON COLUMN report.test_results.recorded_at IS 'When its CI run or patch was judged.';

-- Only the suites that were repeated, and failed at least once, are turned into rows. A test that
-- is flaky only with a patch counts once that patch is accepted.
CREATE VIEW report.flaky_tests AS
WITH suite AS (
    SELECT *, count(*) OVER same > 1 AND bool_or(has_failures) OVER same AS may_differ
    FROM test_suite_detail WINDOW same AS (PARTITION BY project, bot, conditions)
), result AS (
    SELECT project, bot, test, tree, ci_run_id, patch_id, recorded_at, outcome,
           bool_or(outcome = 'passed') OVER same AND bool_or(outcome <> 'passed') OVER same
               AS differs
    FROM suite, unnest(names, outcomes) AS result(test, outcome)
    WHERE may_differ AND outcome <> 'skipped'
      -- IS TRUE makes this one hash table. A join would be planned for ten tests in a suite.
      AND (test IN (SELECT name FROM suite, unnest(names, outcomes) AS each_test(name, outcome)
                    WHERE may_differ AND has_failures AND outcome IN ('failed', 'error'))) IS TRUE
    WINDOW same AS (PARTITION BY project, bot, conditions, test)
), evidence AS (
    SELECT project, bot, test, tree, ci_run_id, patch_id, recorded_at, outcome
    FROM result WHERE differs
    UNION ALL
    SELECT project, bot, test, tree, ci_run_id, patch_id, recorded_at, NULL
    FROM test_suite_detail JOIN flow ON flow.id = patch_id,
         unnest(flaky || CASE WHEN flow.state = 'passed' THEN unsteady END) AS test
)
SELECT project, bot, test, count(*) FILTER (WHERE outcome = 'passed') AS passes,
       count(*) FILTER (WHERE outcome <> 'passed') AS failures,
       count(*) FILTER (WHERE outcome IS NULL) AS gate_findings,
       array_remove(array_agg(DISTINCT ci_run_id ORDER BY ci_run_id), NULL) AS ci_run_ids,
       array_remove(array_agg(DISTINCT patch_id ORDER BY patch_id), NULL) AS patch_ids,
       min(recorded_at) AS first_seen_at, max(recorded_at) AS last_seen_at
FROM evidence GROUP BY project, bot, test;

COMMENT ON VIEW report.flaky_tests IS
    'Each test that has both passed and failed on the same files, or that the gate found flaky.';
COMMENT ON COLUMN report.flaky_tests.project IS 'The project whose CI runs show it, or null.';
COMMENT ON COLUMN report.flaky_tests.bot IS 'The bot whose patches show it, or null.';
COMMENT ON COLUMN report.flaky_tests.test IS 'The test''s name.';
COMMENT ON COLUMN report.flaky_tests.passes IS
    'How often it passed with a tree, variant and command with which it has also failed.';
COMMENT ON COLUMN report.flaky_tests.failures IS
    'How often it failed or had an error, on those same terms.';
COMMENT ON COLUMN report.flaky_tests.gate_findings IS
    'For how many patches the gate''s reruns showed it to be flaky.';
COMMENT ON COLUMN report.flaky_tests.ci_run_ids IS 'The CI runs that are the evidence.';
COMMENT ON COLUMN report.flaky_tests.patch_ids IS 'The patches that are the evidence.';
COMMENT ON COLUMN report.flaky_tests.first_seen_at IS 'When the first of those was judged.';
COMMENT ON COLUMN report.flaky_tests.last_seen_at IS 'When the last of those was judged.';

-- A function in a view runs with its reader's rights, so these views cannot call token_name().
CREATE VIEW report.ci_runs AS
SELECT id, project, command, state, status, reason, tree, passed, failed, errors, skipped, shards,
       matrix, priority, group_name, untrusted, setup_cached, setup_seconds,
       ARRAY(SELECT file ->> 'path' FROM json_array_elements(payload_json(artifacts)) AS file)
           AS artifacts,
       warnings, (SELECT name FROM token WHERE token.id = token_id) AS submitted_by,
       submitted_at, finished_at
FROM ci_run_detail;

COMMENT ON VIEW report.ci_runs IS 'Each CI run, with the merged result of its shards.';
COMMENT ON COLUMN report.ci_runs.id IS 'The id that `reflex ci show` takes.';
COMMENT ON COLUMN report.ci_runs.project IS 'Its --project, or else the name of its folder.';
COMMENT ON COLUMN report.ci_runs.command IS 'The words of its test command.';
COMMENT ON COLUMN report.ci_runs.state IS 'running, passed, failed, not_judged or cancelled.';
COMMENT ON COLUMN report.ci_runs.status IS
    'The exit status of `reflex ci`, once it has passed or failed.';
COMMENT ON COLUMN report.ci_runs.reason IS
    'Why it has no result, or why its status is not simply the command''s own.';
COMMENT ON COLUMN report.ci_runs.tree IS 'The hash of the files that it tested.';
COMMENT ON COLUMN report.ci_runs.passed IS 'How many tests passed, in all its variants.';
COMMENT ON COLUMN report.ci_runs.failed IS 'How many tests failed.';
COMMENT ON COLUMN report.ci_runs.errors IS 'How many tests had an error.';
COMMENT ON COLUMN report.ci_runs.skipped IS 'How many tests were skipped.';
COMMENT ON COLUMN report.ci_runs.shards IS 'Into how many jobs each variant''s tests were split.';
COMMENT ON COLUMN report.ci_runs.matrix IS 'The names of its variants. Empty without a matrix.';
COMMENT ON COLUMN report.ci_runs.priority IS 'low, normal or high.';
COMMENT ON COLUMN report.ci_runs.group_name IS 'Its --group, in which a newer run cancels it.';
COMMENT ON COLUMN report.ci_runs.untrusted IS
    'Whether it ran with --untrusted, and so with no grants.';
COMMENT ON COLUMN report.ci_runs.setup_cached IS 'Whether its workers had its set-up already.';
COMMENT ON COLUMN report.ci_runs.setup_seconds IS 'How long its set-up took.';
COMMENT ON COLUMN report.ci_runs.artifacts IS 'The paths of the files that it kept.';
COMMENT ON COLUMN report.ci_runs.warnings IS 'What the fleet noticed about its tree or its jobs.';
COMMENT ON COLUMN report.ci_runs.submitted_by IS 'The token that asked for it.';
COMMENT ON COLUMN report.ci_runs.submitted_at IS 'When it was acknowledged.';
COMMENT ON COLUMN report.ci_runs.finished_at IS 'When it ended.';
