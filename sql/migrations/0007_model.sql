-- The language model: what it is asked, and the reflexes that it writes.

-- An outbox. A scheduler claims a question for as long as it is asking.
CREATE TABLE question (
    id bigint PRIMARY KEY DEFAULT nextval('job_id'), -- so that news can name it
    purpose text NOT NULL,
    subject_id bigint NOT NULL, -- a promotion, a build or, for an explanation, a source
    prompt text,
    asked_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    claimed_until timestamptz NOT NULL DEFAULT '-infinity',
    finished_at timestamptz,
    model text,
    answer text,
    left_out text, -- why there is no answer
    tokens bigint NOT NULL DEFAULT 0
);
CREATE INDEX question_open ON question (id) WHERE finished_at IS NULL;
CREATE INDEX question_by_subject ON question (subject_id, purpose, id);

CREATE TABLE build (
    id bigint PRIMARY KEY DEFAULT nextval('job_id'),
    token_id bigint NOT NULL REFERENCES token,
    reflex_id bigint NOT NULL REFERENCES reflex,
    requested_at timestamptz NOT NULL DEFAULT now(),
    goal text NOT NULL,
    tries_max int NOT NULL,
    state text NOT NULL DEFAULT 'running'
        CONSTRAINT build_state_known CHECK (state IN ('running', 'built', 'failed')),
    detail text,
    finished_at timestamptz
);
CREATE INDEX build_open ON build (id) WHERE finished_at IS NULL;
CREATE INDEX build_by_reflex ON build (reflex_id);

CREATE TABLE build_try (
    build_id bigint REFERENCES build,
    number int,
    question_id bigint NOT NULL REFERENCES question,
    source_id bigint REFERENCES source,
    tests text,
    job_id bigint, -- that runs the tests
    problem text, -- as the model is told
    PRIMARY KEY (build_id, number)
);

-- Schema `report` ---------------------------------------------------------------------------------

CREATE OR REPLACE VIEW report.changelog AS
SELECT reflex, finished_at AS promoted_on, version, summary, requested_by AS author,
       id AS promotion_id,
       (SELECT answer FROM question WHERE subject_id = promotion_detail.id AND purpose = 'summary')
           AS model_summary
FROM promotion_detail WHERE state = 'promoted';

COMMENT ON COLUMN report.changelog.model_summary IS
    'What the model says of the change; null if it was left out. Nothing has checked it.';

CREATE VIEW report.questions AS
SELECT id, purpose, CASE WHEN purpose <> 'explanation' THEN subject_id END AS subject_id, asked_at,
       finished_at, model, tokens, prompt, answer, left_out
FROM question WHERE prompt IS NOT NULL;

COMMENT ON VIEW report.questions IS 'What the fleet has asked the model, besides reflexes'' own calls.';
COMMENT ON COLUMN report.questions.id IS 'In the order of asking.';
COMMENT ON COLUMN report.questions.purpose IS 'explanation, summary, edge_cases or build.';
COMMENT ON COLUMN report.questions.subject_id IS 'The promotion or the build that it was for.';
COMMENT ON COLUMN report.questions.asked_at IS 'When it was queued.';
COMMENT ON COLUMN report.questions.finished_at IS 'When it was answered, or given up.';
COMMENT ON COLUMN report.questions.model IS 'The model that was asked.';
COMMENT ON COLUMN report.questions.tokens IS 'The tokens that it took, prompt and answer.';
COMMENT ON COLUMN report.questions.prompt IS 'What was sent.';
COMMENT ON COLUMN report.questions.answer IS 'What came back.';
COMMENT ON COLUMN report.questions.left_out IS 'Why there is no answer.';

CREATE VIEW report.builds AS
SELECT build.id, reflex.name AS reflex, state, goal, detail, token.name AS requested_by,
       requested_at, finished_at, (SELECT count(*) FROM build_try WHERE build_id = build.id) AS tries
FROM build JOIN reflex ON reflex.id = reflex_id JOIN token ON token.id = token_id;

COMMENT ON VIEW report.builds IS 'Each `reflex build`.';
COMMENT ON COLUMN report.builds.id IS 'The id that the command shows.';
COMMENT ON COLUMN report.builds.reflex IS 'The name of what it writes.';
COMMENT ON COLUMN report.builds.state IS 'running, built or failed.';
COMMENT ON COLUMN report.builds.goal IS 'What the reflex should do.';
COMMENT ON COLUMN report.builds.detail IS 'How it ended.';
COMMENT ON COLUMN report.builds.requested_by IS 'The name of the token that asked.';
COMMENT ON COLUMN report.builds.requested_at IS 'When it was asked for.';
COMMENT ON COLUMN report.builds.finished_at IS 'When it ended.';
COMMENT ON COLUMN report.builds.tries IS 'How often the model has been asked.';

COMMENT ON COLUMN report.notifications.event IS
    'approval_needed, promoted, quarantined, failing, degraded or built.';
