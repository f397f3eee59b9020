-- A version that replaces another is on probation for its first runs.

ALTER TABLE flow DROP CONSTRAINT flow_type_known,
                 ADD CONSTRAINT flow_type_known
                     CHECK (type IN ('promotion', 'patch', 'build', 'ci', 'landing', 'probation'));

-- A run that succeeds writes nothing here. The row is brought up to date, from the reflex's trust
-- events, when a run fails.
CREATE TABLE probation (
    version_id bigint PRIMARY KEY REFERENCES version,
    reflex_id bigint NOT NULL REFERENCES reflex,
    passes_needed bigint NOT NULL,
    seen_event bigint NOT NULL, -- The next two columns count the trust events up to this number.
    passes bigint NOT NULL DEFAULT 0,
    suspects bigint[] NOT NULL DEFAULT '{}', -- The failed runs in a row that may count against it.
    check_id bigint REFERENCES flow, -- The flow that is trying the suspects now.
    has_doubt boolean NOT NULL DEFAULT false, -- Operators were told that a check could not decide.
    state text NOT NULL DEFAULT 'open'
        CONSTRAINT probation_state_known CHECK (state IN ('open', 'passed', 'failed', 'ended')),
    detail text
);
CREATE UNIQUE INDEX probation_open ON probation (reflex_id) WHERE state = 'open';

-- A flow that tries the inputs of a version's failed runs on the version before it.
CREATE TABLE probation_check (
    id bigint PRIMARY KEY REFERENCES flow,
    version_id bigint NOT NULL REFERENCES probation,
    run_ids bigint[] NOT NULL,
    earlier_id bigint REFERENCES version -- It is null until the flow has ordered its jobs.
);

-- The runs that each probation has yet to count. Runs in the sandbox are no part of it. A run that
-- retention has removed is taken for one in production.
CREATE VIEW probation_run AS
SELECT probation.version_id, event.number, event.job_id, event.cause AS outcome, job.timeout_ms,
       job.id IS NOT NULL AS is_kept
FROM probation
JOIN trust_event AS event ON event.reflex_id = probation.reflex_id AND event.number > seen_event
                         AND event.version_id = probation.version_id AND event.job_id IS NOT NULL
LEFT JOIN job ON job.id = event.job_id
WHERE job.verified IS NOT FALSE;

-- A probation as it stands now, with the passes that its row has yet to count.
CREATE VIEW probation_detail AS
SELECT version_id, reflex_id, passes_needed, present.passes, detail,
       CASE WHEN state <> 'open' THEN state
            WHEN check_id IS NOT NULL THEN 'checking'
            WHEN present.passes >= passes_needed THEN 'passed'
            ELSE 'open' END AS state
FROM probation
CROSS JOIN LATERAL (
    SELECT probation.passes + count(*) AS passes
    FROM (SELECT FROM probation_run AS run
          WHERE run.version_id = probation.version_id AND outcome = 'ok' AND state = 'open'
          LIMIT passes_needed - probation.passes) AS uncounted) AS present;

-- Schema `report` --------------------------------------------------------------------------------

CREATE VIEW report.probations AS
SELECT reflex.name AS reflex, version.label AS version, version.promoted_at AS began_at,
       probation.state, probation.passes, passes_needed, detail
FROM probation_detail AS probation
JOIN version ON version.id = version_id
JOIN reflex ON reflex.id = probation.reflex_id;

COMMENT ON VIEW report.probations IS 'The probation of each version that has replaced another.';
COMMENT ON COLUMN report.probations.reflex IS 'The reflex''s name.';
COMMENT ON COLUMN report.probations.version IS 'The version that is, or was, on probation.';
COMMENT ON COLUMN report.probations.began_at IS 'When that version was promoted.';
COMMENT ON COLUMN report.probations.state IS
    'open, checking, passed or failed; or ended, by a promotion or a rollback.';
COMMENT ON COLUMN report.probations.passes IS 'How many of its production runs have ended ok.';
COMMENT ON COLUMN report.probations.passes_needed IS 'How many such runs pass the probation.';
COMMENT ON COLUMN report.probations.detail IS 'Why it failed or ended, or what is in doubt.';

CREATE VIEW report.probation_checks AS
SELECT flow.id, reflex.name AS reflex, version.label AS version, earlier.label AS earlier_version,
       run_ids, flow.state, flow.requested_at, flow.finished_at, verdict.detail, verdict.evidence
FROM probation_check
JOIN flow ON flow.id = probation_check.id
JOIN version ON version.id = version_id
JOIN reflex ON reflex.id = version.reflex_id
LEFT JOIN version AS earlier ON earlier.id = earlier_id
LEFT JOIN verdict ON verdict.flow_id = flow.id;

COMMENT ON VIEW report.probation_checks IS
    'Each time that the failed runs of a version on probation were tried on the version before it.';
COMMENT ON COLUMN report.probation_checks.id IS 'The subject of its audit entry and notification.';
COMMENT ON COLUMN report.probation_checks.reflex IS 'The reflex''s name.';
COMMENT ON COLUMN report.probation_checks.version IS 'The version on probation.';
COMMENT ON COLUMN report.probation_checks.earlier_version IS 'The version that was tried.';
COMMENT ON COLUMN report.probation_checks.run_ids IS 'The failed runs whose inputs were tried.';
COMMENT ON COLUMN report.probation_checks.state IS
    'running; passed, if the version stays; failed, if it was rolled back; not_judged or cancelled.';
COMMENT ON COLUMN report.probation_checks.requested_at IS 'When it began.';
COMMENT ON COLUMN report.probation_checks.finished_at IS 'When it ended.';
COMMENT ON COLUMN report.probation_checks.detail IS 'What it found.';
COMMENT ON COLUMN report.probation_checks.evidence IS
    'For each run: whether it counts, why, and the job of the earlier version.';
