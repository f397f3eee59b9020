-- Promotions, patches, builds and CI runs become flows of one engine, and who may read a job or a
-- flow becomes data. The rows of the old link tables move into `task` and `verdict`.

-- No daemon of another release runs on this schema, so every result comes with its job's columns.
DROP TRIGGER result_lacks_job ON result;
DROP FUNCTION repeat_job;

-- Who may read -----------------------------------------------------------------------------------

-- An audience lists the bots that may read something, by the names of their tokens. Where it is
-- null, the only such bot is the owner: the token that asked for it.
ALTER TABLE job ADD audience text[], ADD memory_mb bigint; -- The memory is as it was asked for.

CREATE FUNCTION token_name(token_id bigint) RETURNS text STABLE STRICT
RETURN (SELECT name FROM token WHERE id = token_id);

-- The one rule for jobs, flows, their verdicts and cached results. `reader` is the id of a bot's
-- token, or null for an operator or an admin. A bot may read a chunk once a reply that has passed
-- this rule has named the chunk; `chunk_holder` records that.
CREATE FUNCTION may_read(reader bigint, owner bigint, audience text[]) RETURNS boolean STABLE
RETURN reader IS NULL
    OR CASE WHEN audience IS NULL THEN reader = owner ELSE token_name(reader) = ANY (audience) END;

-- A bot keeps the jobs of its own patches, including those that were shared with other bots.
UPDATE job SET audience = judged.bots
FROM (SELECT job_id, array_agg(DISTINCT bot.name::text COLLATE "default") AS bots
      FROM patch_job JOIN patch ON patch.id = patch_id JOIN bot ON bot.id = bot_id
      GROUP BY job_id) AS judged
WHERE job.id = judged.job_id;
DROP FUNCTION judges_for;

-- What a job ran with: its worker's Python, unless its layer has another, and its packages.
CREATE FUNCTION runtime_of(python text, pinned text[]) RETURNS text[] STABLE
RETURN CASE WHEN array_to_string(pinned, ' ') ~ '(^| )python==[0-9]+[.]' THEN pinned
            ELSE ARRAY['python==' || python] || pinned END;

-- The view gains the audience.
CREATE OR REPLACE VIEW job_detail AS
SELECT job.id, job.kind, job.reflex_id, job.token_id, job.key, job.inputs, job.submitted_at,
       job.verified, job.environment, reflex.name AS reflex, version.id AS version_id,
       CASE WHEN job.submitted_at < version.promoted_at THEN version.first_label
            ELSE version.label END AS version,
       version.state AS version_state, source.hash AS source_hash,
       coalesce((SELECT state FROM queue WHERE result.job_id IS NULL AND queue.job_id = job.id),
                'finished') AS state,
       result.finished_at, result.outcome, result.output, result.files,
       result.error_type, result.error_message, result.traceback,
       coalesce(source.warnings, '{}') || result.warnings || CASE
           WHEN outcome = 'violation' AND wants_network AND version.allowed_at IS NULL
           THEN ARRAY['ALLOW_EXTERNAL takes effect once a person has run `reflex allow '
                      || reflex.name || '@' || version.label || '`'] END AS warnings,
       result.wall_us / 1000::float8 AS wall_ms, result.cpu_us / 1000::float8 AS cpu_ms,
       result.memory_peak_bytes, payload_size(result.output) AS return_bytes, result.tokens,
       CASE WHEN result.job_id IS NOT NULL THEN coalesce(event.delta, 0) END AS trust_delta,
       coalesce(event.score, result.trust) AS trust_score,
       worker.name AS worker, result.attempt, result.attempts,
       coalesce(result.grants, '{}') AS grants,
       CASE WHEN result.wall_us IS NULL THEN '{}'
            ELSE runtime_of(worker.python, result.pinned) END AS runtime,
       job.audience
FROM job
LEFT JOIN result ON result.job_id = job.id
LEFT JOIN reflex ON reflex.id = job.reflex_id
LEFT JOIN source ON source.id = job.source_id
LEFT JOIN version ON version.reflex_id = job.reflex_id AND version.source_id = job.source_id
LEFT JOIN trust_event AS event ON event.job_id = job.id
LEFT JOIN worker ON worker.id = result.worker_id;

-- A finished or queued job that stands in for any equal job of the same token.
CREATE TABLE cached_job (
    token_id bigint,
    key bytea, -- The hash of all that goes into the job.
    job_id bigint NOT NULL,
    made_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (token_id, key)
);
CREATE INDEX cached_job_by_age ON cached_job (made_at);
CREATE INDEX cached_job_by_job ON cached_job (job_id);

-- Flows ------------------------------------------------------------------------------------------

-- What is particular to a flow's type is in the table promotion, patch, build or ci_run.
CREATE TABLE flow (
    -- It comes from the jobs' sequence, so that one id is enough to name a flow or a run.
    id bigint PRIMARY KEY DEFAULT nextval('job_id'),
    type text NOT NULL CONSTRAINT flow_type_known
        CHECK (type IN ('promotion', 'patch', 'build', 'ci')),
    token_id bigint NOT NULL REFERENCES token, -- Its owner, against whom its jobs count.
    audience text[],
    labels text, -- What its jobs' workers must offer, as needs that are separated by spaces.
    requested_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    state text NOT NULL DEFAULT 'running' CONSTRAINT flow_state_known CHECK (state IN (
        'running', 'awaiting_approval', 'passed', 'failed', 'not_judged', 'cancelled')),
    put_off_until timestamptz, -- It takes no step before then.
    -- A person's latest decision.
    decision text CONSTRAINT flow_decision_known CHECK (decision IN ('approved', 'denied')),
    decided_by bigint REFERENCES token,
    reason text,
    override_reason text, -- It is set once an admin has overruled a failure.
    finished_at timestamptz,
    CONSTRAINT flow_ends_once
        CHECK ((finished_at IS NULL) = (state IN ('running', 'awaiting_approval')))
);

INSERT INTO flow (id, type, token_id, audience, requested_at, state, decision, decided_by, reason,
                  finished_at)
SELECT promotion.id, 'promotion', requested_by, ARRAY[maker.name], requested_at,
       CASE state WHEN 'promoted' THEN 'passed' ELSE state END, decision, decided_by, reason,
       finished_at
FROM promotion JOIN reflex ON reflex.id = reflex_id JOIN token AS maker ON maker.id = created_by;

INSERT INTO flow (id, type, token_id, audience, labels, requested_at, state, decision, decided_by,
                  reason, finished_at)
SELECT patch.id, 'patch', token_id, ARRAY[bot.name::text COLLATE "default"],
       CASE WHEN finished_at IS NULL AND json_typeof(terms -> 'labels') = 'array' THEN (
           SELECT string_agg('label:' || label, ' ')
           FROM json_array_elements_text(terms -> 'labels') AS given,
                regexp_split_to_table(lower(given), '[, ]+') AS label
           WHERE label <> '') END,
       submitted_at,
       CASE verdict WHEN 'accepted' THEN 'passed' WHEN 'rejected' THEN 'failed'
                    WHEN 'invalid' THEN 'not_judged' ELSE coalesce(verdict, 'running') END,
       CASE WHEN decided_by IS NULL THEN NULL WHEN verdict = 'accepted' THEN 'approved'
            ELSE 'denied' END,
       decided_by, reason, finished_at
FROM patch JOIN bot ON bot.id = bot_id;

INSERT INTO flow (id, type, token_id, requested_at, state, finished_at)
SELECT id, 'build', token_id, requested_at, CASE state WHEN 'built' THEN 'passed' ELSE state END,
       finished_at
FROM build;

-- A job that a flow has ordered. Retention may remove the job of a flow that has ended.
CREATE TABLE task (
    flow_id bigint REFERENCES flow ON DELETE CASCADE,
    job_id bigint,
    check_name text, -- The check that ordered it. It is null if the flow itself did.
    purpose text NOT NULL,
    round bigint NOT NULL DEFAULT 0,
    label text,
    expected bytea, -- The payload of the answer that it must give.
    retries int NOT NULL DEFAULT 0, -- How many lost jobs it has replaced.
    is_cached boolean NOT NULL DEFAULT false, -- An earlier flow ordered the job.
    PRIMARY KEY (flow_id, job_id)
);

INSERT INTO task (flow_id, job_id, check_name, purpose, label, expected, retries)
SELECT promotion_id, job_id, stage, purpose, label, expected, retries FROM trial;
INSERT INTO task (flow_id, job_id, check_name, purpose, round, is_cached)
SELECT patch_id, job_id, CASE WHEN purpose LIKE 'survey%' THEN 'applies' ELSE 'tests' END, purpose,
       round, cached
FROM patch_job JOIN patch ON patch.id = patch_id
WHERE verdict IS NOT NULL -- The old surveys have no plan, so a patch with no verdict starts again.
ON CONFLICT DO NOTHING; -- One cached job could stand in for two purposes.
INSERT INTO task (flow_id, job_id, check_name, purpose, round, retries)
SELECT build_id, job_id, 'try ' || number, 'tests', number, retries FROM build_try
WHERE job_id IS NOT NULL;

-- The answer of one check of a promotion or a patch, or of one try of a build.
CREATE TABLE verdict (
    flow_id bigint REFERENCES flow ON DELETE CASCADE,
    name text,
    place int NOT NULL, -- It only orders the list.
    verdict text NOT NULL CONSTRAINT verdict_known
        CHECK (verdict IN ('passed', 'failed', 'skipped', 'waiting')),
    is_waived boolean NOT NULL DEFAULT false, -- A person has seen it, and has let it through.
    detail text NOT NULL,
    evidence jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (flow_id, name)
);

-- A promotion that is running with a decision has yet to record it, in its stage `approval`.
INSERT INTO verdict (flow_id, name, place, verdict, is_waived, detail, evidence)
SELECT promotion_id, name, place, verdict,
       verdict = 'waiting' AND decision IS NOT DISTINCT FROM 'approved', detail, evidence
FROM stage JOIN promotion ON promotion.id = promotion_id
WHERE NOT (name = 'approval' AND state = 'running' AND decision IS NOT NULL);

-- The gate used to give one verdict for all its checks. That goes under `tests`, or under `applies`
-- for an invalid patch. A patch with no verdict yet has all its checks ahead of it.
INSERT INTO verdict (flow_id, name, place, verdict, detail, evidence)
SELECT id, name, place - 1,
       CASE WHEN name <> holder THEN CASE WHEN name = 'applies' THEN 'passed' ELSE 'skipped' END
            WHEN verdict = 'invalid' THEN 'skipped'
            WHEN verdict = 'accepted' THEN 'passed'
            WHEN verdict = 'rejected' AND decided_by IS NULL THEN 'failed'
            ELSE 'waiting' END,
       CASE WHEN name = holder
            THEN coalesce(nullif(array_to_string(texts(summary -> 'reasons'), E'\n'), ''),
                          'no threshold is breached')
            WHEN name = 'applies' THEN 'it applies'
            ELSE 'an earlier release judged this as part of ' || holder END,
       CASE WHEN name = holder THEN jsonb_build_object('reasons', summary -> 'reasons')
            ELSE '{}' END
FROM patch,
     LATERAL (SELECT CASE verdict WHEN 'invalid' THEN 'applies' ELSE 'tests' END) AS one(holder),
     unnest('{applies,install,setup,tests,test_changes,tampering,paths}'::text[])
         WITH ORDINALITY AS checks(name, place)
WHERE verdict IS NOT NULL;

INSERT INTO verdict (flow_id, name, place, verdict, detail)
SELECT build_id, 'try ' || number, number, CASE WHEN problem IS NULL THEN 'passed' ELSE 'failed' END,
       coalesce(problem, 'its tests pass')
FROM build_try JOIN build ON build.id = build_id
WHERE problem IS NOT NULL OR state = 'built';

-- CI runs ----------------------------------------------------------------------------------------

-- The old rows only linked the shards of a run. A shard's report opens with its status, or with
-- whether it passed. No merged result was stored, so such a run gets only its state.
CREATE TEMPORARY TABLE old_ci_run AS
SELECT nextval('job_id') AS id, run.*
FROM (SELECT ci_run.token_id, project, job_ids, first.submitted_at, first.tarball,
             substring(readable(payload_bytes(first.inputs))
                       FROM '^\{"command":(\[.*\]),"shard":\d+,"shards":\d+\}$') AS command,
             shards.*
      FROM ci_run JOIN job AS first ON first.id = job_ids[1],
      LATERAL (
          SELECT max(finished_at) AS finished_at,
                 CASE WHEN bool_or(result.job_id IS NULL) THEN 'running'
                      WHEN bool_or(outcome = 'cancelled') THEN 'cancelled'
                      WHEN bool_or(outcome NOT IN ('ok', 'timeout', 'memory')) THEN 'not_judged'
                      WHEN bool_and(outcome = 'ok' AND encode(head, 'escape')
                                    ~ '^\{"(status": ?0,|passed": ?true)') THEN 'passed'
                      ELSE 'failed' END AS state
          FROM job LEFT JOIN result ON result.job_id = job.id,
          LATERAL (SELECT coalesce((SELECT substr(data, 1, 32) FROM chunk
                                    WHERE substr(output, 1, 1) = '\x00'
                                      AND hash = substr(output, 10, 32)),
                                   substr(output, 1, 32)) AS head) AS report
          WHERE job.id = ANY (job_ids)) AS shards
      ORDER BY ci_run.id) AS run;
DROP TABLE ci_run;

CREATE TABLE ci_run (
    id bigint PRIMARY KEY REFERENCES flow ON DELETE CASCADE,
    project text NOT NULL,
    command text[] NOT NULL,
    tarball bytea NOT NULL,
    shards int NOT NULL,
    timeout_ms bigint,
    memory_mb bigint,
    is_surveyed boolean NOT NULL DEFAULT false, -- Its packages are to be read from its tree.
    requirements text[], -- The files to read them from, if those are not the usual ones.
    packages text, -- A requirement on each line, for a run that is not surveyed.
    variables bytea, -- A JSON object. It is erased once the shards have it, or the run ends.
    -- What the survey found.
    tree text,
    warnings text[],
    -- The merged result.
    status int,
    reason text,
    passed int,
    failed int,
    errors int,
    skipped int,
    result bytea -- The payload of {runtime, tests}.
);
CREATE INDEX ci_run_by_project ON ci_run (project, id);

INSERT INTO flow (id, type, token_id, requested_at, state, finished_at)
SELECT id, 'ci', token_id, submitted_at, state, CASE WHEN state <> 'running' THEN finished_at END
FROM old_ci_run;
INSERT INTO ci_run (id, project, command, tarball, shards)
SELECT id, project,
       CASE WHEN strpos(command, '\u0000') = 0 THEN texts(command::json) ELSE '{}' END, tarball,
       cardinality(job_ids)
FROM old_ci_run;
INSERT INTO task (flow_id, job_id, purpose, round)
SELECT id, job_id, 'shard', place - 1
FROM old_ci_run, unnest(job_ids) WITH ORDINALITY AS shard(job_id, place);
DROP TABLE old_ci_run;

CREATE INDEX flow_open ON flow (id) WHERE finished_at IS NULL;
CREATE INDEX task_by_job ON task (job_id);

-- What stays in each type's table ----------------------------------------------------------------

-- It repeats that the flow has passed, so that an index can allow one such promotion of a version.
ALTER TABLE promotion ADD has_verified boolean NOT NULL DEFAULT false,
                      ALTER id DROP DEFAULT, ADD FOREIGN KEY (id) REFERENCES flow;
UPDATE promotion SET has_verified = true WHERE state = 'promoted';

ALTER TABLE patch ALTER id DROP DEFAULT, ADD FOREIGN KEY (id) REFERENCES flow;

-- The source of each of a build's drafts, oldest first, and the tests of the last.
ALTER TABLE build ADD source_ids bigint[] NOT NULL DEFAULT '{}', ADD tests text,
                  ALTER id DROP DEFAULT, ADD FOREIGN KEY (id) REFERENCES flow;
UPDATE build SET source_ids = drafts.source_ids, tests = drafts.tests
FROM (SELECT build_id, array_agg(source_id ORDER BY number) AS source_ids,
             (array_agg(tests ORDER BY number DESC))[1] AS tests
      FROM build_try WHERE source_id IS NOT NULL GROUP BY build_id) AS drafts
WHERE build.id = drafts.build_id;

-- Views ------------------------------------------------------------------------------------------

-- The flows that can take a step: they are running, and none of their jobs or questions is
-- unfinished. The newest job is the likeliest to be unfinished, so the search starts there.
CREATE VIEW due_flow AS
SELECT id, put_off_until FROM flow
WHERE finished_at IS NULL AND state = 'running'
  AND NOT EXISTS (SELECT FROM (SELECT job_id FROM task WHERE flow_id = flow.id
                               ORDER BY job_id DESC) AS latest
                  WHERE EXISTS (SELECT FROM queue WHERE queue.job_id = latest.job_id OFFSET 0))
  AND NOT EXISTS (SELECT FROM question WHERE subject_id = flow.id AND question.finished_at IS NULL
                                         AND purpose NOT IN ('explanation', 'health'));

-- A promotion with all that is known of it. `present_terms` are what it would be bound to now, and
-- `void` says why it can no longer succeed.
CREATE OR REPLACE VIEW promotion_detail AS
SELECT promotion.id, promotion.reflex_id, promotion.source_id, version.id AS version_id,
       reflex.name AS reflex, version.label AS version,
       CASE flow.state WHEN 'passed' THEN 'promoted' ELSE flow.state END AS state, promotion.refused,
       requester.id AS token_id, requester.name AS requested_by, requester.role AS requester_role,
       flow.requested_at, decider.name AS decided_by, flow.decision, flow.reason,
       flow.finished_at, promotion.skips,
       coalesce(flow.override_reason, promotion.force_reason) AS force_reason, promotion.settings,
       promotion.summary, promotion.given_class, source.hash AS source_hash, bound.tests_hash,
       coalesce(promotion.terms ->> 'class', bound.class) AS classification,
       promotion.terms, encode(sha256(convert_to(promotion.terms::text, 'UTF8')), 'hex') AS digest,
       jsonb_build_object(
           'source', encode(source.hash, 'hex'), 'tests', encode(bound.tests_hash, 'hex'),
           'environment', encode(sha256(payload_bytes(promotion.environment_files)), 'hex'),
           'runtime', ARRAY(SELECT DISTINCT unnest(job.runtime)
                            FROM task JOIN job_detail AS job ON job.id = task.job_id
                            WHERE flow_id = promotion.id AND job.version_id = version.id
                            ORDER BY 1),
           'class', bound.class, 'grants', bound.grants) AS present_terms,
       CASE WHEN flow.finished_at IS NOT NULL THEN NULL
            WHEN version.state = 'quarantined' OR version.quarantined_at > flow.requested_at
            THEN 'this version has been quarantined'
            WHEN EXISTS (SELECT FROM promotion AS later
                         WHERE later.reflex_id = reflex.id AND later.id > promotion.id
                           AND later.source_id = source.id)
            THEN 'its promotion has been asked for again'
            WHEN EXISTS (SELECT FROM version AS other
                         WHERE other.reflex_id = reflex.id
                           AND (other.promoted_at > flow.requested_at
                                OR (other.id > version.id
                                    AND other.created_at > flow.requested_at)))
            THEN 'another version has superseded this one'
            WHEN version.allowed_at > flow.requested_at
            THEN 'it has been allowed the network since it was judged'
            WHEN EXISTS (SELECT FROM pin
                         WHERE pin.reflex_id = reflex.id AND added_at > flow.requested_at)
            THEN 'a run has been pinned since it was judged'
            WHEN requester.revoked_at IS NOT NULL THEN 'the token that asked has been revoked'
            WHEN promotion.terms ->> 'class' <> bound.class
            THEN 'a bot has submitted this content since it was judged'
       END AS void,
       cardinality(promotion.skips) > 0 OR flow.override_reason IS NOT NULL AS forced, flow.audience
FROM promotion
JOIN flow ON flow.id = promotion.id
JOIN reflex ON reflex.id = promotion.reflex_id
JOIN source ON source.id = promotion.source_id
JOIN token AS requester ON requester.id = flow.token_id
LEFT JOIN token AS decider ON decider.id = flow.decided_by
LEFT JOIN version ON version.reflex_id = reflex.id AND version.source_id = source.id
CROSS JOIN LATERAL (
    SELECT sha256(payload_bytes(promotion.tests)) AS tests_hash,
           coalesce(promotion.given_class, version.own_class, 'restricted') AS class,
           array_remove(ARRAY[CASE WHEN version.allowed_at IS NOT NULL THEN 'network' END,
                              CASE WHEN source.uses_model THEN 'model' END,
                              CASE WHEN source.uses_memory THEN 'memory' END], NULL)
           || ARRAY(SELECT 'binary:' || unnest(string_to_array(source.binaries, ' '))) AS grants
) AS bound;

CREATE FUNCTION patch_verdict(state text) RETURNS text IMMUTABLE
RETURN CASE state WHEN 'passed' THEN 'accepted' WHEN 'failed' THEN 'rejected'
                  WHEN 'not_judged' THEN 'invalid' ELSE nullif(state, 'running') END;

CREATE VIEW patch_detail AS
SELECT patch.id, bot_id, diff, strategy, prompt, terms, thresholds_version, summary, lists,
       judged_at, patch_verdict(flow.state) AS verdict, flow.token_id, audience,
       requested_at AS submitted_at, decision, flow.decided_by, flow.reason, override_reason,
       flow.finished_at
FROM patch JOIN flow ON flow.id = patch.id;

CREATE VIEW build_detail AS
SELECT build.id, reflex_id, goal, tries_max, detail, source_ids, tests,
       CASE flow.state WHEN 'passed' THEN 'built' WHEN 'running' THEN 'running' ELSE 'failed' END
           AS state,
       flow.token_id, audience, flow.requested_at, flow.finished_at,
       (SELECT count(*) FROM question WHERE subject_id = build.id AND purpose = 'build') AS tries
FROM build JOIN flow ON flow.id = build.id;

CREATE VIEW ci_run_detail AS
SELECT ci_run.id, project, command, state, status, ci_run.reason, tree, passed, failed, errors,
       skipped, token_name(token_id) AS submitted_by, requested_at AS submitted_at, finished_at,
       coalesce(warnings, '{}') AS warnings, result, token_id, audience
FROM ci_run JOIN flow ON flow.id = ci_run.id;

CREATE OR REPLACE FUNCTION judged_packages(promotion_id bigint) RETURNS text STABLE STRICT
RETURN (SELECT string_agg(package, E'\n' ORDER BY package COLLATE "C")
        FROM unnest((SELECT pinned FROM task JOIN result USING (job_id)
                     WHERE flow_id = promotion_id
                       AND job_source = (SELECT source_id FROM promotion WHERE id = promotion_id)
                       AND cardinality(pinned) > 0
                     ORDER BY job_id LIMIT 1)) AS package
        WHERE package NOT LIKE '%==sha256:%');

CREATE OR REPLACE FUNCTION held_packages(job_id bigint, reflex_id bigint, source_id bigint)
RETURNS text STABLE
RETURN (SELECT CASE WHEN promoted_at IS NOT NULL THEN packages
                    ELSE (SELECT judged_packages(flow_id) FROM task
                          WHERE task.job_id = held_packages.job_id) END
        FROM version
        WHERE version.reflex_id = held_packages.reflex_id
          AND version.source_id = held_packages.source_id);

-- Retention removes every other chunk. A migration that adds a payload column must add it here.
CREATE OR REPLACE VIEW chunk_in_use AS
SELECT hash FROM job_chunk
UNION ALL SELECT payload_chunks(inputs) FROM job WHERE substr(inputs, 1, 1) = '\x00'
UNION ALL SELECT payload_chunks(content) FROM source
UNION ALL SELECT payload_chunks(alias) FROM version
UNION ALL SELECT payload_chunks(output) FROM result WHERE substr(output, 1, 1) = '\x00'
UNION ALL SELECT tree_chunks(files) FROM result WHERE files IS NOT NULL
UNION ALL SELECT tree_chunks(tests) FROM promotion
UNION ALL SELECT tree_chunks(environment_files) FROM promotion
UNION ALL SELECT payload_chunks(expected) FROM task WHERE expected IS NOT NULL
UNION ALL SELECT payload_chunks(answer) FROM pin
UNION ALL SELECT payload_chunks(diff) FROM patch
UNION ALL SELECT payload_chunks(lists) FROM patch
UNION ALL SELECT payload_chunks(result) FROM ci_run
UNION ALL SELECT tarball_chunks(tarball) FROM patch JOIN flow USING (id)
          WHERE flow.finished_at IS NULL
UNION ALL SELECT tarball_chunks(tarball) FROM ci_run JOIN flow USING (id)
          WHERE flow.finished_at IS NULL;

-- Retention leaves these jobs, with their logs. A promotion's jobs are its evidence, and stay.
CREATE OR REPLACE VIEW kept_job AS
SELECT job_id FROM task JOIN flow ON flow.id = flow_id
WHERE type = 'promotion' OR finished_at IS NULL
UNION ALL SELECT job_id FROM pin
UNION ALL SELECT job_id FROM cached_job;

-- Schema `report` ---------------------------------------------------------------------------------

CREATE VIEW verdicts_of_flow AS
SELECT flow_id, jsonb_agg(jsonb_build_object('name', name, 'verdict', verdict, 'detail', detail,
                                             'evidence', evidence) ORDER BY place) AS list
FROM verdict GROUP BY flow_id;

CREATE OR REPLACE VIEW report.promotions AS
SELECT id, reflex, version, state, requested_by, requested_at, decided_by, decision, reason,
       finished_at, forced, force_reason, classification,
       encode(source_hash, 'hex') AS source_sha256, encode(tests_hash, 'hex') AS tests_sha256,
       terms, digest, settings,
       (SELECT list FROM verdicts_of_flow WHERE flow_id = promotion_detail.id) AS stages
FROM promotion_detail;

CREATE OR REPLACE VIEW report.patches AS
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
       judged_at, decider.name AS decided_by, patch.reason, finished_at,
       override_reason IS NOT NULL AS forced,
       (SELECT list FROM verdicts_of_flow WHERE flow_id = patch.id) AS checks
FROM patch_detail AS patch
JOIN bot ON bot.id = patch.bot_id
JOIN token AS submitter ON submitter.id = patch.token_id
LEFT JOIN token AS decider ON decider.id = patch.decided_by;

CREATE OR REPLACE VIEW report.bots AS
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
    FROM patch_detail WHERE bot_id = bot.id) AS counted;

CREATE OR REPLACE VIEW report.builds AS
SELECT build.id, reflex.name AS reflex, state, goal, detail, token.name AS requested_by,
       requested_at, finished_at, tries
FROM build_detail AS build JOIN reflex ON reflex.id = reflex_id JOIN token ON token.id = token_id;

COMMENT ON COLUMN report.promotions.forced IS
    'Whether an admin had stages skipped, or overruled its failure.';
COMMENT ON COLUMN report.patches.forced IS 'Whether an admin overruled its rejection.';
COMMENT ON COLUMN report.patches.checks IS
    'In order, each check''s name, verdict, detail and evidence.';
COMMENT ON COLUMN report.audit.action IS
    'What was decided, such as approve, overrule, quarantine or token_create.';

-- The old tables and columns go ------------------------------------------------------------------

DROP TABLE trial, stage, patch_job, shared_job, build_try;
ALTER TABLE promotion DROP requested_by, DROP requested_at, DROP state, DROP decision,
                      DROP decided_by, DROP reason, DROP finished_at;
ALTER TABLE patch DROP token_id, DROP submitted_at, DROP verdict, DROP decided_by, DROP reason,
                  DROP finished_at;
ALTER TABLE build DROP token_id, DROP requested_at, DROP state, DROP finished_at;
CREATE UNIQUE INDEX promotion_once_a_version ON promotion (reflex_id, source_id) WHERE has_verified;
