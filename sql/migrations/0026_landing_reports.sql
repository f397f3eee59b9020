-- What people are shown of landing, and what retention keeps for it.

-- Each project's queue, in order. A landing that waits for a person, or that is only being
-- bisected, holds up no other, and so has no position.
CREATE VIEW landing_line AS
SELECT landing.id,
       row_number() OVER (PARTITION BY project_id ORDER BY reverts_id IS NULL, place, landing.id)
           AS position
FROM flow JOIN landing ON landing.id = flow.id
WHERE flow.finished_at IS NULL AND place IS NOT NULL AND bad IS NULL;

-- A landing as users see it, under its patch's id. A patch may have been asked to land, or to be
-- reverted, several times. `is_current` marks the request that has landed, or else the latest.
CREATE VIEW landing_detail AS
SELECT landing.id AS number, landing.patch_id AS id, landing.project,
       CASE flow.state WHEN 'passed' THEN 'landed' WHEN 'cancelled' THEN 'cancelled'
            WHEN 'failed' THEN 'failed' WHEN 'not_judged' THEN 'failed'
            ELSE CASE WHEN stage IN ('judging', 'exporting', 'ready') AND bad IS NULL THEN 'queued'
                      ELSE 'testing' END END AS state,
       commit, is_rewound IS TRUE AS is_rewound,
       CASE WHEN is_rewound
            THEN 'the branch has been rewound, and no longer has this commit'
                 || CASE WHEN reverts_id IS NULL THEN '; send the patch again' ELSE '' END
            ELSE landing.reason END AS reason,
       reverts_id IS NOT NULL AS is_revert,
       -- As one object, the line is worked out once for a query, however the query is planned.
       CASE WHEN flow.finished_at IS NULL
            THEN ((SELECT jsonb_object_agg(id, position) FROM landing_line)
                  ->> landing.id::text)::bigint END AS position,
       clash_patch_id AS clashed_with, clash_commit,
       coalesce(CASE WHEN flow.state = 'failed' THEN texts(failure -> 'tests') END, '{}') AS tests,
       coalesce(CASE WHEN flow.state = 'failed' THEN texts(failure -> 'paths') END, '{}') AS paths,
       flaky, nullif(judged_id, landing.patch_id) AS retest,
       CASE WHEN flow.finished_at IS NULL
            THEN (SELECT trouble FROM project WHERE project.id = landing.project_id) END AS held_by,
       (SELECT name FROM token WHERE token.id = landing.requested_by) AS requested_by,
       flow.requested_at, flow.finished_at,
       (SELECT bot.name::text COLLATE "default" FROM patch JOIN bot ON bot.id = bot_id
        WHERE patch.id = landing.patch_id) AS bot,
       -- The subject is cut short, so that one bot's cannot crowd the rest of a queue out of a reply.
       -- The default is the commit's, as lib/rules/landing/message.c writes it.
       (SELECT coalesce(left(substring(message FROM '\S[^\r\n]*'), 200),
                        format('Apply patch %s from %s', patch.id,
                               (SELECT name::text COLLATE "default" FROM bot WHERE bot.id = bot_id)))
        FROM patch
        WHERE patch.id = landing.patch_id) AS subject,
       CASE WHEN flow.finished_at IS NOT NULL THEN NULL
            WHEN bad IS NOT NULL THEN 'bisection'
            WHEN stage = 'judging' THEN (
                SELECT CASE WHEN judged.state = 'awaiting_approval' THEN 'approval'
                            WHEN judged.awaited_project_id IS NOT NULL THEN 'tip'
                            ELSE 'verdict' END
                FROM flow AS judged WHERE judged.id = coalesce(judged_id, landing.patch_id))
            WHEN stage = 'exporting' THEN 'export'
            WHEN stage = 'ready' THEN 'candidate'
            WHEN stage IN ('testing', 'unjudged') THEN 'tests'
            WHEN parent IS DISTINCT FROM (SELECT tip FROM project
                                          WHERE project.id = landing.project_id)
                THEN 'ahead'
            WHEN stage = 'passed' THEN 'push'
            ELSE 'bisection' END AS waits_for,
       revert_reason, candidates,
       CASE WHEN commit IS NOT NULL THEN true
            ELSE NOT EXISTS (SELECT FROM landing AS other
                             WHERE other.patch_id = landing.patch_id
                               AND (other.reverts_id IS NULL) = (landing.reverts_id IS NULL)
                               AND (other.commit IS NOT NULL OR other.id > landing.id))
       END AS is_current,
       landing.project_id, flow.token_id, flow.audience
FROM landing JOIN flow ON flow.id = landing.id;

-- `held_by` is the trouble of the project whose tip the patch waits for.
CREATE OR REPLACE VIEW patch_detail AS
SELECT patch.id, bot_id, diff, strategy, prompt, terms, thresholds_version, summary, lists,
       judged_at, patch_verdict(flow.state) AS verdict, flow.token_id, audience,
       requested_at AS submitted_at, decision, flow.decided_by, flow.reason, override_reason,
       flow.finished_at,
       (SELECT name FROM project WHERE project.id = patch.project_id) AS project, base_commit,
       CASE WHEN is_on_branch THEN 'branch'
            WHEN terms ->> 'base' IS NOT NULL THEN 'operator' -- An operator has pinned the base.
            ELSE (SELECT CASE role WHEN 'bot' THEN 'bot' ELSE 'operator' END FROM token
                  WHERE token.id = flow.token_id) END AS base_chosen_by,
       retest_of,
       (SELECT trouble FROM project WHERE project.id = flow.awaited_project_id) AS held_by,
       message
FROM patch JOIN flow ON flow.id = patch.id;

-- `waiting_patches` and `waiting_ci_runs` wait for the tip.
CREATE OR REPLACE VIEW project_detail AS
SELECT id, name, url, branch, hosts,
       ARRAY(SELECT token.name FROM token WHERE token.id = ANY (token_ids) ORDER BY 1) AS tokens,
       ARRAY(SELECT secret.name FROM secret WHERE project_id = project.id ORDER BY 1) AS secrets,
       (SELECT token.name FROM token WHERE token.id = created_by) AS created_by, created_at,
       bots, tip_branch, tip, fetched_at, trouble, troubled_since,
       (SELECT count(*) FROM flow JOIN landing ON landing.id = flow.id
        WHERE flow.finished_at IS NULL AND landing.project_id = project.id) AS queue_length,
       (SELECT count(*) FROM flow WHERE awaited_project_id = project.id AND type = 'patch'
                                    AND finished_at IS NULL) AS waiting_patches,
       (SELECT count(*) FROM flow WHERE awaited_project_id = project.id AND type = 'ci'
                                    AND finished_at IS NULL) AS waiting_ci_runs
FROM project;

-- The `troubled_since` of the latest spell of trouble that operators have been told of.
ALTER TABLE project ADD told_troubled_since timestamptz;

-- The patches that a bot is measured by. A retest only repeats one of them, and a patch that has
-- been reverted counts as rejected.
CREATE VIEW counted_patch AS
SELECT id, bot_id, strategy, summary, submitted_at, finished_at, is_reverted,
       CASE WHEN is_reverted THEN 'rejected' ELSE verdict END AS verdict
FROM patch_detail,
     LATERAL (SELECT EXISTS (SELECT FROM landing
                             WHERE patch_id = patch_detail.id AND commit IS NOT NULL
                               AND reverts_id IS NOT NULL) AS is_reverted OFFSET 0) AS undone
WHERE retest_of IS NULL;

-- Retention --------------------------------------------------------------------------------------

-- The flows whose jobs and files are still needed: those that are open, and the patches that an
-- open landing rests on.
CREATE VIEW needed_flow AS
SELECT id FROM flow WHERE finished_at IS NULL
UNION ALL SELECT unnest(ARRAY[patch_id, judged_id]) FROM flow JOIN landing USING (id)
          WHERE finished_at IS NULL;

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
UNION ALL SELECT tree_chunks(artifacts) FROM ci_run WHERE artifacts IS NOT NULL
UNION ALL SELECT tarball_chunks(tarball) FROM patch WHERE id IN (TABLE needed_flow)
UNION ALL SELECT tarball_chunks(tarball) FROM ci_run WHERE id IN (TABLE needed_flow)
UNION ALL SELECT hash
          FROM hidden_task,
               LATERAL (SELECT payload_chunks(diff) UNION ALL SELECT tree_chunks(files))
                   AS its(hash)
          WHERE removed_at IS NULL
             OR id IN (SELECT hidden_task_id FROM patch WHERE id IN (TABLE needed_flow))
UNION ALL SELECT tarball_chunks(tip_tarball) FROM project
UNION ALL SELECT hash
          FROM landing,
               LATERAL (SELECT tree_chunks(files) UNION ALL SELECT payload_chunks(diff)
                        UNION ALL SELECT tarball_chunks(parent_tarball)
                        UNION ALL SELECT tarball_chunks(candidate_tarball)) AS its(hash)
          WHERE id IN (TABLE needed_flow);

-- Retention leaves these jobs, with their logs. A promotion's jobs are its evidence, and stay. This
-- view is asked about one job at a time, so it looks up landings by their patch.
CREATE INDEX landing_by_judged ON landing (judged_id);
CREATE OR REPLACE VIEW kept_job AS
SELECT job_id FROM task JOIN flow ON flow.id = flow_id
WHERE type = 'promotion' OR finished_at IS NULL
UNION ALL SELECT job_id FROM pin
UNION ALL SELECT job_id FROM cached_job
UNION ALL SELECT job_id FROM task JOIN landing ON judged_id = flow_id
          JOIN flow ON flow.id = landing.id WHERE finished_at IS NULL;

-- Schema `report` --------------------------------------------------------------------------------

CREATE VIEW report.landings AS
SELECT number AS id, id AS patch_id, project, bot, subject, is_revert, revert_reason, state,
       position, waits_for, commit, is_rewound, reason, clashed_with, clash_commit, tests, paths,
       flaky, retest AS retest_id, candidates, requested_by, requested_at, finished_at
FROM landing_detail;

COMMENT ON VIEW report.landings IS 'Each request to land a patch on a branch, or to revert one.';
COMMENT ON COLUMN report.landings.id IS 'The request''s own id. Commands take the patch''s.';
COMMENT ON COLUMN report.landings.patch_id IS 'Its row in report.patches.';
COMMENT ON COLUMN report.landings.project IS 'The project whose branch it is for.';
COMMENT ON COLUMN report.landings.bot IS 'The patch''s bot.';
COMMENT ON COLUMN report.landings.subject IS
    'The subject of the patch''s commit, up to 200 characters.';
COMMENT ON COLUMN report.landings.is_revert IS 'Whether it takes the patch off the branch.';
COMMENT ON COLUMN report.landings.revert_reason IS 'For a revert, the reason that was given.';
COMMENT ON COLUMN report.landings.state IS 'queued, testing, landed, failed or cancelled.';
COMMENT ON COLUMN report.landings.position IS
    'Its place in the queue, from 1. Null once it has ended, and while it holds up no other.';
COMMENT ON COLUMN report.landings.waits_for IS
    'Until it ends: tip, verdict, approval, export, candidate, tests, ahead, push or bisection.';
COMMENT ON COLUMN report.landings.commit IS 'Its commit on the branch, once it has landed.';
COMMENT ON COLUMN report.landings.is_rewound IS
    'Whether it has landed, and somebody has since taken its commit off the branch.';
COMMENT ON COLUMN report.landings.reason IS
    'Why it has failed or was cancelled, or that the branch no longer has it.';
COMMENT ON COLUMN report.landings.clashed_with IS
    'The patch that it clashed with. Null if that commit came from outside the fleet.';
COMMENT ON COLUMN report.landings.clash_commit IS 'The commit that it clashed with.';
COMMENT ON COLUMN report.landings.tests IS 'The tests that it failed with.';
COMMENT ON COLUMN report.landings.paths IS 'The files in which it had a conflict or a fault.';
COMMENT ON COLUMN report.landings.flaky IS 'The tests that failed by chance on its way.';
COMMENT ON COLUMN report.landings.retest_id IS
    'The patch that judged the same diff on the branch, if that was needed.';
COMMENT ON COLUMN report.landings.candidates IS 'On how many different commits it was tried.';
COMMENT ON COLUMN report.landings.requested_by IS 'The token that asked for it.';
COMMENT ON COLUMN report.landings.requested_at IS 'When it was asked for.';
COMMENT ON COLUMN report.landings.finished_at IS 'When it ended.';

CREATE OR REPLACE VIEW report.projects AS
SELECT name, url, branch, hosts, tokens, secrets, created_by, created_at, bots, tip_branch, tip,
       fetched_at, trouble, troubled_since, queue_length
FROM project_detail;

COMMENT ON VIEW report.projects IS 'Each project, with its grants and the state of its branch.';
COMMENT ON COLUMN report.projects.bots IS 'The bots that may send it patches.';
COMMENT ON COLUMN report.projects.tip_branch IS
    'The branch that was last fetched. It is the remote''s default if `branch` is null.';
COMMENT ON COLUMN report.projects.tip IS 'The commit that the branch was last seen at.';
COMMENT ON COLUMN report.projects.fetched_at IS 'When the branch was last fetched.';
COMMENT ON COLUMN report.projects.trouble IS 'Why the last fetch or push failed, if it did.';
COMMENT ON COLUMN report.projects.troubled_since IS 'Since when fetches or pushes have failed.';
COMMENT ON COLUMN report.projects.queue_length IS 'How many of its landings have not ended.';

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
       (SELECT list FROM verdicts_of_flow WHERE flow_id = patch.id) AS checks,
       coalesce(project, (SELECT project FROM landing_detail
                          WHERE id = patch.id AND is_current AND NOT is_revert)) AS project,
       base_commit, base_chosen_by, retest_of,
       (SELECT state FROM landing_detail WHERE id = patch.id AND is_current AND NOT is_revert)
           AS landing_state,
       (SELECT commit FROM landing
        WHERE patch_id = patch.id AND commit IS NOT NULL AND reverts_id IS NULL) AS landing_commit,
       EXISTS (SELECT FROM landing
               WHERE patch_id = patch.id AND commit IS NOT NULL AND reverts_id IS NOT NULL)
           AS reverted
FROM patch_detail AS patch
JOIN bot ON bot.id = patch.bot_id
JOIN token AS submitter ON submitter.id = patch.token_id
LEFT JOIN token AS decider ON decider.id = patch.decided_by;

COMMENT ON COLUMN report.patches.project IS 'The project that it was sent to or queued for.';
COMMENT ON COLUMN report.patches.base_commit IS
    'The commit that it was judged on, if that was the tip of its project''s branch.';
COMMENT ON COLUMN report.patches.base_chosen_by IS 'branch, operator or bot.';
COMMENT ON COLUMN report.patches.retest_of IS
    'For a retest, the patch whose diff it judged again on the branch. Leave these out of counts.';
COMMENT ON COLUMN report.patches.landing_state IS
    'queued, testing, landed, failed or cancelled. Null if nobody has asked to land it.';
COMMENT ON COLUMN report.patches.landing_commit IS 'Its commit on the branch, once it has landed.';
COMMENT ON COLUMN report.patches.reverted IS 'Whether a revert of that commit has landed.';

CREATE OR REPLACE VIEW report.failed_prompts AS
SELECT id AS patch_id, bot, prompt, strategy, diff,
       CASE WHEN reverted THEN 'reverted by ' || revert.requested_by || ': ' || revert_reason
            WHEN (SELECT decision FROM flow WHERE flow.id = patches.id) = 'denied'
            THEN concat_ws(': ', 'denied by ' || decided_by, reason)
            ELSE array_to_string(reasons, '; ') END AS reason,
       roi_delta, errors_delta, test_failures_delta, entropy_delta, new_failures,
       coalesce(revert.finished_at, patches.finished_at) AS rejected_at
FROM report.patches
LEFT JOIN (SELECT id, requested_by, revert_reason, finished_at FROM landing_detail
           WHERE is_revert AND commit IS NOT NULL) AS revert USING (id)
WHERE retest_of IS NULL AND (verdict = 'rejected' OR reverted);

CREATE OR REPLACE VIEW report.bots AS
SELECT name, coalesce(json_array_length(health -> 'breaches') > 0, false) AS degraded,
       coalesce(texts(health -> 'breaches'), '{}') AS breaches,
       (health #>> '{baseline,roi}')::float8 AS roi_baseline,
       (health #>> '{baseline,errors}')::float8 AS errors_baseline,
       (health #>> '{baseline,test_failures}')::float8 AS test_failures_baseline,
       (health -> 'reading')::jsonb AS reading, reported_at,
       nullif(last_verdict, 'none') AS last_verdict,
       patches, accepted, rejected, invalid, awaiting_approval,
       (SELECT (content -> 'bots' -> name)::jsonb FROM thresholds WHERE bot_id IS NULL
        ORDER BY version DESC LIMIT 1) AS thresholds_in_file,
       (SELECT content::jsonb FROM thresholds WHERE bot_id = bot.id
        ORDER BY version DESC LIMIT 1) AS thresholds_set,
       (SELECT jsonb_object_agg(state, "values")
        FROM (SELECT state, jsonb_object_agg(strategy, value) AS "values" FROM policy
              WHERE bot_id = bot.id GROUP BY state) AS states) AS policy,
       reverted
FROM bot CROSS JOIN LATERAL (
    SELECT count(*) AS patches, count(*) FILTER (WHERE verdict = 'accepted') AS accepted,
           count(*) FILTER (WHERE verdict = 'rejected') AS rejected,
           count(*) FILTER (WHERE verdict = 'invalid') AS invalid,
           count(*) FILTER (WHERE verdict = 'awaiting_approval') AS awaiting_approval,
           count(*) FILTER (WHERE is_reverted) AS reverted
    FROM counted_patch WHERE bot_id = bot.id) AS counted;

COMMENT ON COLUMN report.bots.reverted IS
    'How many of its patches landed and were reverted. They count only as rejected.';

-- A landing's checks have findings too, but those are about a candidate that nobody can replay.
CREATE OR REPLACE VIEW report.findings AS
SELECT flow_id AS id, flow.type AS kind,
       (SELECT name FROM patch JOIN bot ON bot.id = bot_id WHERE patch.id = flow_id) AS bot,
       (SELECT name FROM promotion JOIN reflex ON reflex.id = reflex_id
        WHERE promotion.id = flow_id) AS reflex,
       number, check_name, verdict, path, line, message, advice, test, witness, requested_at
FROM finding JOIN flow ON flow.id = flow_id WHERE flow.type <> 'landing';
