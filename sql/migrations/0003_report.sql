-- Schema `report`: what operators query. Later migrations may add views and columns, and no more.

CREATE SCHEMA report;
COMMENT ON SCHEMA report IS 'Read-only views of the fleet.';

CREATE VIEW report.runs AS
SELECT job.id, reflex, version, outcome, wall_ms, cpu_ms, memory_peak_bytes, return_bytes, tokens,
       trust_delta, trust_score, state, submitted_at, finished_at,
       (SELECT name FROM token WHERE token.id = job.token_id) AS submitted_by, key,
       readable(payload_bytes(inputs)) AS inputs, readable(payload_bytes(output)) AS output,
       error_type, error_message, traceback, warnings,
       ARRAY(SELECT entry ->> 'path'
             FROM json_array_elements(readable(payload_bytes(files))::json) AS entry) AS files,
       worker, attempts, encode(source_hash, 'hex') AS source_sha256, verified,
       environment AS env, runtime, grants
FROM job_detail AS job WHERE kind = 'run';

COMMENT ON VIEW report.runs IS 'Every acknowledged run, finished or not.';
COMMENT ON COLUMN report.runs.id IS 'The id that commands show. Ids grow, with gaps.';
COMMENT ON COLUMN report.runs.reflex IS 'The reflex''s name.';
COMMENT ON COLUMN report.runs.version IS 'Null if the file was refused or is not yet inspected.';
COMMENT ON COLUMN report.runs.outcome IS
    'ok, error, timeout, memory, violation, crashed, rejected, refused, cancelled or lost. '
    'Null while unfinished.';
COMMENT ON COLUMN report.runs.wall_ms IS 'Elapsed time in the cell, without the queue.';
COMMENT ON COLUMN report.runs.cpu_ms IS 'User and system time of all its processes.';
COMMENT ON COLUMN report.runs.memory_peak_bytes IS 'Peak resident memory, Python included.';
COMMENT ON COLUMN report.runs.return_bytes IS 'The size of the output as JSON.';
COMMENT ON COLUMN report.runs.tokens IS 'Language-model tokens used.';
COMMENT ON COLUMN report.runs.trust_delta IS 'The nominal change of trust; 0 if it did not score.';
COMMENT ON COLUMN report.runs.trust_score IS 'The reflex''s trust just after this run.';
COMMENT ON COLUMN report.runs.state IS
    'inspecting, awaiting_approval, queued, running, last_attempt (queued to run alone), '
    'spent (about to be lost) or finished.';
COMMENT ON COLUMN report.runs.submitted_at IS 'When the fleet accepted it.';
COMMENT ON COLUMN report.runs.finished_at IS 'When its result was recorded.';
COMMENT ON COLUMN report.runs.submitted_by IS 'The name of the submitter''s token.';
COMMENT ON COLUMN report.runs.key IS 'The --key that it was submitted with.';
COMMENT ON COLUMN report.runs.inputs IS 'JSON text, as submitted. Cast to json to query it.';
COMMENT ON COLUMN report.runs.output IS 'The return value as JSON text. Cast to json to query it.';
COMMENT ON COLUMN report.runs.error_type IS 'The exception''s class, or the kind of fault.';
COMMENT ON COLUMN report.runs.error_message IS 'What went wrong, or why the inputs were rejected.';
COMMENT ON COLUMN report.runs.traceback IS 'The traceback, from the reflex''s first frame on.';
COMMENT ON COLUMN report.runs.warnings IS 'Blocked acts that were caught, and other notes.';
COMMENT ON COLUMN report.runs.files IS 'The paths of the files left in /sandbox.';
COMMENT ON COLUMN report.runs.worker IS 'The worker that ran it, as host:pid.';
COMMENT ON COLUMN report.runs.attempts IS 'How often it was tried; over 1 after a fault.';
COMMENT ON COLUMN report.runs.source_sha256 IS 'The SHA-256 of the file, in hexadecimal.';
COMMENT ON COLUMN report.runs.verified IS 'True for `reflex run`, false for a sandbox run.';
COMMENT ON COLUMN report.runs.env IS 'The --env that it ran in.';
COMMENT ON COLUMN report.runs.runtime IS 'NAME==VERSION of Python, its packages and its programs.';
COMMENT ON COLUMN report.runs.grants IS 'What its cell was given: network, memory, binary:NAME.';

CREATE VIEW report.logs AS
SELECT job_id AS run_id, attempt, sequence,
       CASE stream WHEN 1 THEN 'stdout' ELSE 'stderr' END AS stream, logged_at,
       readable(data) AS text, data AS bytes
FROM log;

COMMENT ON VIEW report.logs IS 'What runs printed, in chunks that never split a character.';
COMMENT ON COLUMN report.logs.run_id IS 'The run, or the test job, that printed it.';
COMMENT ON COLUMN report.logs.attempt IS 'Grows each time the job is given to a worker.';
COMMENT ON COLUMN report.logs.sequence IS 'The chunk''s place in its attempt, from 1.';
COMMENT ON COLUMN report.logs.stream IS 'stdout or stderr.';
COMMENT ON COLUMN report.logs.logged_at IS 'When the chunk was stored.';
COMMENT ON COLUMN report.logs.text IS
    'The chunk; with octal escapes if it has NUL or is not UTF-8.';
COMMENT ON COLUMN report.logs.bytes IS 'The chunk, exactly.';

CREATE VIEW report.trust_events AS
SELECT event.job_id AS run_id, reflex.name AS reflex, event.delta, event.score, event.number,
       version.label AS version, event.cause, token.name AS person, event.recorded_at
FROM trust_event AS event
JOIN reflex ON reflex.id = event.reflex_id
JOIN version ON version.id = event.version_id
LEFT JOIN token ON token.id = event.token_id;

COMMENT ON VIEW report.trust_events IS 'Every change of trust.';
COMMENT ON COLUMN report.trust_events.run_id IS 'The run that caused it; null for a person''s act.';
COMMENT ON COLUMN report.trust_events.reflex IS 'The reflex''s name.';
COMMENT ON COLUMN report.trust_events.delta IS 'The nominal change.';
COMMENT ON COLUMN report.trust_events.score IS 'The score after it, clamped to 0..100.';
COMMENT ON COLUMN report.trust_events.number IS 'Its place among that reflex''s events, from 1.';
COMMENT ON COLUMN report.trust_events.version IS 'The version that earned it.';
COMMENT ON COLUMN report.trust_events.cause IS 'A run''s outcome; or rating, edit or promotion.';
COMMENT ON COLUMN report.trust_events.person IS 'The name of the token, for a person''s act.';
COMMENT ON COLUMN report.trust_events.recorded_at IS 'When it was recorded.';

CREATE VIEW report.reflexes AS
SELECT name, version, state, classification, trust, summary, versions, passes, failures, created_at,
       serving
FROM reflex_detail;

COMMENT ON VIEW report.reflexes IS 'Every reflex, with its newest version.';
COMMENT ON COLUMN report.reflexes.name IS 'The stem of its file.';
COMMENT ON COLUMN report.reflexes.version IS 'The newest version.';
COMMENT ON COLUMN report.reflexes.state IS 'Of the newest version: sandbox, verified, quarantined.';
COMMENT ON COLUMN report.reflexes.classification IS
    'Of the newest version: the class in force once it is verified; before, its own or null.';
COMMENT ON COLUMN report.reflexes.trust IS 'The name''s score, 0..100.';
COMMENT ON COLUMN report.reflexes.summary IS 'The first line of the newest version''s docstring.';
COMMENT ON COLUMN report.reflexes.versions IS 'How many versions it has.';
COMMENT ON COLUMN report.reflexes.passes IS 'Runs of any version that gained trust.';
COMMENT ON COLUMN report.reflexes.failures IS 'Runs of any version that lost trust.';
COMMENT ON COLUMN report.reflexes.created_at IS 'When its first version was stored.';
COMMENT ON COLUMN report.reflexes.serving IS 'The version that `reflex run` runs, or null.';

CREATE VIEW report.promotions AS
SELECT id, reflex, version, state, requested_by, requested_at, decided_by, decision, reason,
       finished_at, cardinality(skips) > 0 AS forced, force_reason, classification,
       encode(source_hash, 'hex') AS source_sha256, encode(tests_hash, 'hex') AS tests_sha256,
       terms, digest, settings,
       (SELECT jsonb_agg(jsonb_build_object('name', name, 'verdict', verdict, 'detail', detail,
                                            'evidence', evidence) ORDER BY place)
        FROM stage WHERE promotion_id = promotion_detail.id) AS stages
FROM promotion_detail;

COMMENT ON VIEW report.promotions IS 'Every request for a promotion, with all that decided it.';
COMMENT ON COLUMN report.promotions.id IS
    'The id that `reflex promote` shows and `reflex approve` takes.';
COMMENT ON COLUMN report.promotions.reflex IS 'The reflex''s name.';
COMMENT ON COLUMN report.promotions.version IS
    'The version judged, by its present label; null if the file was refused.';
COMMENT ON COLUMN report.promotions.state IS 'running, awaiting_approval, promoted or failed.';
COMMENT ON COLUMN report.promotions.requested_by IS 'The name of the token that asked.';
COMMENT ON COLUMN report.promotions.requested_at IS 'When it was asked for.';
COMMENT ON COLUMN report.promotions.decided_by IS
    'Who approved or denied it; null if nobody had to.';
COMMENT ON COLUMN report.promotions.decision IS 'approved or denied.';
COMMENT ON COLUMN report.promotions.reason IS 'Why, in the words of whoever decided.';
COMMENT ON COLUMN report.promotions.finished_at IS 'When it was promoted, or failed.';
COMMENT ON COLUMN report.promotions.forced IS 'Whether an admin had stages skipped.';
COMMENT ON COLUMN report.promotions.force_reason IS 'Why, in that admin''s words.';
COMMENT ON COLUMN report.promotions.classification IS
    'The class that it has, or would have, once verified.';
COMMENT ON COLUMN report.promotions.source_sha256 IS
    'The SHA-256 of the judged file, in hexadecimal.';
COMMENT ON COLUMN report.promotions.tests_sha256 IS
    'The SHA-256 of the manifest of its suite and the files beside that.';
COMMENT ON COLUMN report.promotions.terms IS
    'What the verdict is bound to: source, tests, environment, runtime, class and grants.';
COMMENT ON COLUMN report.promotions.digest IS 'The SHA-256 of terms as text, in hexadecimal.';
COMMENT ON COLUMN report.promotions.settings IS
    'THREAT_INTENSITY and SECURITY_LEVEL as they applied, and the seed.';
COMMENT ON COLUMN report.promotions.stages IS
    'In order, each stage''s name, verdict, detail and evidence.';

CREATE VIEW report.changelog AS
SELECT reflex, finished_at AS promoted_on, version, summary, requested_by AS author,
       id AS promotion_id
FROM promotion_detail WHERE state = 'promoted';

COMMENT ON VIEW report.changelog IS 'An entry for each promotion that succeeded.';
COMMENT ON COLUMN report.changelog.reflex IS 'The reflex''s name.';
COMMENT ON COLUMN report.changelog.promoted_on IS 'When it was promoted.';
COMMENT ON COLUMN report.changelog.version IS 'The version that became verified.';
COMMENT ON COLUMN report.changelog.summary IS
    'From --summary, or the docstring, or else the structure of the code.';
COMMENT ON COLUMN report.changelog.author IS 'The name of the token that asked for the promotion.';
COMMENT ON COLUMN report.changelog.promotion_id IS 'Its row in report.promotions.';

CREATE VIEW report.audit AS
SELECT audit.id, audit.made_at, token.name AS actor, audit.action, reflex.name AS reflex,
       coalesce(version.label, (SELECT version FROM promotion_detail WHERE id = audit.subject_id))
           AS version,
       audit.subject_id, audit.detail
FROM audit
LEFT JOIN token ON token.id = audit.token_id
LEFT JOIN reflex ON reflex.id = audit.reflex_id
LEFT JOIN version ON version.id = audit.version_id;

COMMENT ON VIEW report.audit IS 'Every decision, by a person or by the fleet.';
COMMENT ON COLUMN report.audit.id IS 'Grows with each entry.';
COMMENT ON COLUMN report.audit.made_at IS 'When it was decided.';
COMMENT ON COLUMN report.audit.actor IS 'The name of the token; null when the fleet decided.';
COMMENT ON COLUMN report.audit.action IS
    'What was decided, such as approve, quarantine or token_create.';
COMMENT ON COLUMN report.audit.reflex IS 'The reflex that it concerns, if any.';
COMMENT ON COLUMN report.audit.version IS 'The version that it concerns, if any.';
COMMENT ON COLUMN report.audit.subject_id IS 'The promotion or run that it concerns, if any.';
COMMENT ON COLUMN report.audit.detail IS 'The reason given, or what changed.';

CREATE VIEW report.notifications AS
SELECT notification.id, made_at, event, message, channel, attempts, delivered_at, error
FROM notification LEFT JOIN delivery ON delivery.notification_id = notification.id;

COMMENT ON VIEW report.notifications IS
    'What the admin is to be told, and how far each channel has come.';
COMMENT ON COLUMN report.notifications.id IS
    'The id in the webhook''s body and in the mail''s Message-ID.';
COMMENT ON COLUMN report.notifications.made_at IS 'When it happened.';
COMMENT ON COLUMN report.notifications.event IS
    'approval_needed, promoted, quarantined or failing.';
COMMENT ON COLUMN report.notifications.message IS 'What happened, for a person.';
COMMENT ON COLUMN report.notifications.channel IS 'webhook or mail; null when neither is set up.';
COMMENT ON COLUMN report.notifications.attempts IS 'How often it has been tried on that channel.';
COMMENT ON COLUMN report.notifications.delivered_at IS 'When the receiver accepted it.';
COMMENT ON COLUMN report.notifications.error IS 'Why the last attempt failed.';
