-- Bots and their thresholds, patches, and the jobs that work on a repository.
--
-- What the rules read back is `json`, since `jsonb` would spell 1e100 as an integer.

ALTER TABLE job
    ADD tarball bytea, -- the payload of its chunks' hashes
    ADD requires text, -- a requirement on each line
    ADD processes_max int;

CREATE TABLE bot (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    last_verdict text NOT NULL DEFAULT 'none', -- the policy's state
    health json, -- after its latest reading
    reported_at timestamptz
);
ALTER TABLE audit ADD bot_id bigint;
ALTER TABLE notification ALTER version_id DROP NOT NULL, ADD bot_id bigint;

-- A loaded file, or all that has been set for one bot. The latest of each is in force.
CREATE TABLE thresholds (
    version bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    bot_id bigint REFERENCES bot, -- null for a file
    content json NOT NULL,
    made_by bigint NOT NULL REFERENCES token,
    made_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX thresholds_of_bot ON thresholds (bot_id, version);
CREATE INDEX thresholds_files ON thresholds (version) WHERE bot_id IS NULL;

CREATE TABLE patch (
    id bigint PRIMARY KEY DEFAULT nextval('job_id'), -- as a promotion's
    bot_id bigint NOT NULL REFERENCES bot,
    token_id bigint NOT NULL REFERENCES token,
    submitted_at timestamptz NOT NULL DEFAULT now(),
    tarball bytea NOT NULL,
    diff bytea NOT NULL, -- a payload
    strategy text,
    prompt text,
    roi_before float8, -- as the engine reports it
    roi_after float8,
    terms json NOT NULL,
    thresholds_version bigint NOT NULL,
    policy_state text NOT NULL,
    verdict text CONSTRAINT patch_verdict_known
        CHECK (verdict IN ('accepted', 'rejected', 'invalid', 'awaiting_approval')),
    summary json,
    lists bytea, -- the payload of a JSON object
    judged_at timestamptz,
    decided_by bigint REFERENCES token,
    reason text,
    finished_at timestamptz
);
CREATE INDEX patch_open ON patch (id) WHERE finished_at IS NULL;
CREATE INDEX patch_by_bot ON patch (bot_id, id);

CREATE TABLE patch_job (
    patch_id bigint REFERENCES patch,
    purpose text,
    round bigint,
    job_id bigint NOT NULL,
    cached boolean NOT NULL, -- an earlier patch ordered it
    PRIMARY KEY (patch_id, purpose, round)
);
CREATE INDEX patch_job_by_job ON patch_job (job_id);

-- Whether job $1 was run for a patch of the bot whose token is $2.
CREATE FUNCTION judges_for(bigint, bigint) RETURNS boolean STABLE
RETURN EXISTS (SELECT FROM patch_job
               JOIN patch ON patch.id = patch_id
               JOIN bot ON bot.id = patch.bot_id
               JOIN token ON token.name = bot.name COLLATE "default"
               WHERE job_id = $1 AND token.id = $2);

-- A job on a base, by the hash of all that goes into it.
CREATE TABLE shared_job (
    key bytea PRIMARY KEY,
    job_id bigint NOT NULL,
    made_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX shared_job_by_age ON shared_job (made_at);

CREATE TABLE policy (
    bot_id bigint REFERENCES bot,
    state text,
    strategy text,
    value float8 NOT NULL,
    PRIMARY KEY (bot_id, state, strategy)
);

-- The jobs of one `reflex ci`, whose reports tell a later one how long each test takes.
CREATE TABLE ci_run (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    token_id bigint NOT NULL REFERENCES token,
    project text NOT NULL,
    command_hash bytea NOT NULL,
    job_ids bigint[] NOT NULL
);
CREATE INDEX ci_run_by_project ON ci_run (token_id, project, id);

-- Schema `report` ---------------------------------------------------------------------------------

CREATE FUNCTION texts(list json) RETURNS text[] IMMUTABLE STRICT
RETURN ARRAY(SELECT json_array_elements_text(list));

CREATE FUNCTION payload_json(payload bytea) RETURNS json STABLE
RETURN readable(payload_bytes(payload))::json;

CREATE VIEW report.patches AS
SELECT patch.id, bot.name AS bot, verdict, texts(summary -> 'reasons') AS reasons,
       texts(summary -> 'breaches') AS breaches, texts(summary -> 'regressions') AS regressions,
       (summary #>> '{delta,roi}')::float8 AS roi_delta,
       (summary #>> '{delta,errors}')::bigint AS errors_delta,
       (summary #>> '{delta,test_failures}')::bigint AS test_failures_delta,
       (summary #>> '{delta,entropy}')::float8 AS entropy_delta,
       summary ->> 'roi_source' AS roi_source,
       texts(payload_json(lists) -> 'new_failures') AS new_failures,
       texts(payload_json(lists) -> 'new_errors') AS new_errors,
       texts(payload_json(lists) -> 'flaky') AS flaky,
       texts(payload_json(lists) -> 'unsteady') AS unsteady,
       texts(summary -> 'warnings') AS warnings,
       texts(payload_json(lists) -> 'changed') AS changed,
       summary #>> '{before,tree}' AS base_tree, summary #>> '{after,tree}' AS patched_tree,
       (summary -> 'before')::jsonb AS before, (summary -> 'after')::jsonb AS after,
       terms::jsonb AS thresholds, thresholds_version, strategy, prompt,
       readable(payload_bytes(diff)) AS diff, submitter.name AS submitted_by, submitted_at,
       judged_at, decider.name AS decided_by, patch.reason, finished_at
FROM patch
JOIN bot ON bot.id = patch.bot_id
JOIN token AS submitter ON submitter.id = patch.token_id
LEFT JOIN token AS decider ON decider.id = patch.decided_by;

CREATE VIEW report.failed_prompts AS
SELECT id AS patch_id, bot, prompt, strategy, diff,
       CASE WHEN decided_by IS NULL THEN array_to_string(reasons, '; ')
            ELSE concat_ws(': ', 'denied by ' || decided_by, reason) END AS reason,
       roi_delta, errors_delta, test_failures_delta, entropy_delta, new_failures,
       finished_at AS rejected_at
FROM report.patches WHERE verdict = 'rejected';

CREATE VIEW report.bots AS
SELECT name, coalesce(json_array_length(health -> 'breaches') > 0, false) AS degraded,
       coalesce(texts(health -> 'breaches'), '{}') AS breaches,
       (health #>> '{baseline,roi}')::float8 AS roi_baseline,
       (health #>> '{baseline,errors}')::float8 AS errors_baseline,
       (health #>> '{baseline,test_failures}')::float8 AS test_failures_baseline,
       (health -> 'reading')::jsonb AS reading, reported_at,
       nullif(last_verdict, 'none') AS last_verdict, counted.*,
       (SELECT (content -> 'bots' -> name)::jsonb FROM thresholds WHERE bot_id IS NULL
        ORDER BY version DESC LIMIT 1) AS thresholds_in_file,
       (SELECT content::jsonb FROM thresholds WHERE bot_id = bot.id
        ORDER BY version DESC LIMIT 1) AS thresholds_set,
       (SELECT jsonb_object_agg(state, "values")
        FROM (SELECT state, jsonb_object_agg(strategy, value) AS "values" FROM policy
              WHERE bot_id = bot.id GROUP BY state) AS states) AS policy
FROM bot CROSS JOIN LATERAL (
    SELECT count(*) AS patches, count(*) FILTER (WHERE verdict = 'accepted') AS accepted,
           count(*) FILTER (WHERE verdict = 'rejected') AS rejected,
           count(*) FILTER (WHERE verdict = 'invalid') AS invalid,
           count(*) FILTER (WHERE verdict = 'awaiting_approval') AS awaiting_approval
    FROM patch WHERE bot_id = bot.id) AS counted;

CREATE VIEW report.thresholds AS
SELECT version, made_at, token.name AS made_by, bot.name AS bot, content::jsonb
FROM thresholds JOIN token ON token.id = made_by LEFT JOIN bot ON bot.id = bot_id;

CREATE OR REPLACE VIEW report.audit AS
SELECT audit.id, audit.made_at, token.name AS actor, audit.action, reflex.name AS reflex,
       coalesce(version.label, (SELECT version FROM promotion_detail WHERE id = audit.subject_id))
           AS version,
       audit.subject_id, audit.detail, bot.name AS bot
FROM audit
LEFT JOIN token ON token.id = audit.token_id
LEFT JOIN reflex ON reflex.id = audit.reflex_id
LEFT JOIN version ON version.id = audit.version_id
LEFT JOIN bot ON bot.id = audit.bot_id;

COMMENT ON VIEW report.patches IS 'Every patch that was submitted, with all that decided it.';
COMMENT ON COLUMN report.patches.id IS
    'The id that `reflex patch submit` shows and `reflex approve` takes.';
COMMENT ON COLUMN report.patches.bot IS 'Whose thresholds it was held to.';
COMMENT ON COLUMN report.patches.verdict IS
    'accepted, rejected, invalid or awaiting_approval. Null while it is being judged.';
COMMENT ON COLUMN report.patches.reasons IS 'Why the gate did not accept it by itself.';
COMMENT ON COLUMN report.patches.breaches IS
    'The key of each threshold or setting that it is past.';
COMMENT ON COLUMN report.patches.regressions IS
    'roi or entropy, if past the fleet''s setting for that.';
COMMENT ON COLUMN report.patches.roi_delta IS 'After less before; null if it is not known.';
COMMENT ON COLUMN report.patches.errors_delta IS
    'How many tests, or files of tests, have a new error.';
COMMENT ON COLUMN report.patches.test_failures_delta IS
    'How many tests newly fail, or passed and are now gone or skipped.';
COMMENT ON COLUMN report.patches.entropy_delta IS
    'The change in the mean entropy of its Python files, in bits.';
COMMENT ON COLUMN report.patches.roi_source IS
    'measured by the roi_command, or reported by the engine; or null.';
COMMENT ON COLUMN report.patches.new_errors IS 'The tests and files that errors_delta counts.';
COMMENT ON COLUMN report.patches.flaky IS
    'The tests that were excused, since they flip on the base too.';
COMMENT ON COLUMN report.patches.unsteady IS 'Those that flip in a way that the base does not.';
COMMENT ON COLUMN report.patches.warnings IS 'What the verdict could not take into account.';
COMMENT ON COLUMN report.patches.changed IS 'The paths that it adds, changes or deletes.';
COMMENT ON COLUMN report.patches.base_tree IS 'The hash of the tree before it.';
COMMENT ON COLUMN report.patches.patched_tree IS 'The hash of the tree after it.';
COMMENT ON COLUMN report.patches.before IS
    'The base''s snapshot: its ROI, entropy, counts of tests, runtime and job.';
COMMENT ON COLUMN report.patches.after IS 'The same of the patched tree.';
COMMENT ON COLUMN report.patches.thresholds IS
    'Those that applied, with their sources and the snapshots'' settings.';
COMMENT ON COLUMN report.patches.thresholds_version IS
    'The latest row of report.thresholds that applied; 0 for none.';
COMMENT ON COLUMN report.patches.strategy IS 'The engine''s --strategy.';
COMMENT ON COLUMN report.patches.prompt IS 'The engine''s --prompt.';
COMMENT ON COLUMN report.patches.diff IS
    'The patch as it was sent; with octal escapes if it is not UTF-8.';
COMMENT ON COLUMN report.patches.new_failures IS 'The tests that test_failures_delta counts.';
COMMENT ON COLUMN report.patches.submitted_by IS 'The name of the submitter''s token.';
COMMENT ON COLUMN report.patches.submitted_at IS 'When the fleet accepted the request.';
COMMENT ON COLUMN report.patches.judged_at IS 'When the gate gave its verdict.';
COMMENT ON COLUMN report.patches.decided_by IS 'Who approved or denied it; null if nobody had to.';
COMMENT ON COLUMN report.patches.reason IS 'Why, in the words of whoever decided.';
COMMENT ON COLUMN report.patches.finished_at IS 'When its verdict became final.';

COMMENT ON VIEW report.failed_prompts IS 'The prompt behind each rejected patch.';
COMMENT ON COLUMN report.failed_prompts.patch_id IS 'Its row in report.patches.';
COMMENT ON COLUMN report.failed_prompts.bot IS 'The bot''s name.';
COMMENT ON COLUMN report.failed_prompts.strategy IS 'The engine''s --strategy.';
COMMENT ON COLUMN report.failed_prompts.prompt IS 'The engine''s --prompt.';
COMMENT ON COLUMN report.failed_prompts.diff IS
    'The patch as it was sent; with octal escapes if it is not UTF-8.';
COMMENT ON COLUMN report.failed_prompts.new_failures IS
    'The tests that test_failures_delta counts.';
COMMENT ON COLUMN report.failed_prompts.reason IS
    'The gate''s reasons, or the words of whoever denied it.';
COMMENT ON COLUMN report.failed_prompts.roi_delta IS 'After less before; null if it is not known.';
COMMENT ON COLUMN report.failed_prompts.errors_delta IS
    'How many tests, or files of tests, have a new error.';
COMMENT ON COLUMN report.failed_prompts.test_failures_delta IS
    'How many tests newly fail, or passed and are now gone or skipped.';
COMMENT ON COLUMN report.failed_prompts.entropy_delta IS
    'The change in the mean entropy of its Python files, in bits.';
COMMENT ON COLUMN report.failed_prompts.rejected_at IS 'When it was rejected.';

COMMENT ON VIEW report.bots IS 'Every bot that has had thresholds, a patch or a reading.';
COMMENT ON COLUMN report.bots.name IS 'The bot''s name, and its token''s.';
COMMENT ON COLUMN report.bots.degraded IS 'Whether a measure''s latest reading was a breach.';
COMMENT ON COLUMN report.bots.breaches IS 'The keys of those thresholds.';
COMMENT ON COLUMN report.bots.roi_baseline IS 'The moving average of the ROI that it has reported.';
COMMENT ON COLUMN report.bots.errors_baseline IS 'The same of its errors.';
COMMENT ON COLUMN report.bots.test_failures_baseline IS 'The same of its test failures.';
COMMENT ON COLUMN report.bots.reading IS 'Its latest `reflex bot report`.';
COMMENT ON COLUMN report.bots.reported_at IS 'When that came.';
COMMENT ON COLUMN report.bots.last_verdict IS 'On its patches; the state of its policy.';
COMMENT ON COLUMN report.bots.patches IS 'How many it has submitted.';
COMMENT ON COLUMN report.bots.accepted IS 'How many of them are accepted.';
COMMENT ON COLUMN report.bots.rejected IS 'How many are rejected.';
COMMENT ON COLUMN report.bots.invalid IS 'How many are invalid.';
COMMENT ON COLUMN report.bots.awaiting_approval IS 'How many wait for a person.';
COMMENT ON COLUMN report.bots.thresholds_in_file IS
    'Its entry in the loaded file; null if it has none.';
COMMENT ON COLUMN report.bots.thresholds_set IS 'What `reflex thresholds set` has given it.';
COMMENT ON COLUMN report.bots.policy IS 'For each state, each strategy''s learned value.';

COMMENT ON VIEW report.thresholds IS 'Every change of thresholds.';
COMMENT ON COLUMN report.thresholds.version IS 'Grows with each change.';
COMMENT ON COLUMN report.thresholds.made_at IS 'When it took effect.';
COMMENT ON COLUMN report.thresholds.made_by IS 'The name of the token that made it.';
COMMENT ON COLUMN report.thresholds.bot IS 'Whose keys were set; null for a loaded file.';
COMMENT ON COLUMN report.thresholds.content IS
    'The file''s default and bots, or all the keys that are set for that bot.';

COMMENT ON COLUMN report.audit.bot IS 'The bot that it concerns, if any.';
COMMENT ON COLUMN report.audit.subject_id IS
    'The promotion, run or patch that it concerns, if any.';
COMMENT ON COLUMN report.notifications.event IS
    'approval_needed, promoted, quarantined, failing or degraded.';
