-- Promotions, what people decide about them, and the record of it.

CREATE TABLE promotion (
    -- From the jobs' sequence, so that one id is enough to approve a promotion or a run.
    id bigint PRIMARY KEY DEFAULT nextval('job_id'),
    reflex_id bigint NOT NULL REFERENCES reflex,
    source_id bigint NOT NULL REFERENCES source,
    requested_by bigint NOT NULL REFERENCES token,
    requested_at timestamptz NOT NULL,
    tests bytea NOT NULL, -- the payload of a tree, as is environment_files
    environment text,
    environment_files bytea,
    settings jsonb NOT NULL,
    skips text[] NOT NULL, -- the stages that an admin had skipped
    force_reason text,
    summary text,
    given_class text, -- by the approver, in place of the file's own
    state text NOT NULL DEFAULT 'running' CONSTRAINT promotion_state_known
        CHECK (state IN ('running', 'awaiting_approval', 'promoted', 'failed')),
    refused boolean NOT NULL DEFAULT false, -- it failed before any stage could begin
    -- Fixed when it begins to wait, or else when it ends; only the approver's class changes them.
    terms jsonb,
    decision text CONSTRAINT promotion_decision_known CHECK (decision IN ('approved', 'denied')),
    decided_by bigint REFERENCES token,
    reason text,
    finished_at timestamptz
);
CREATE INDEX promotion_open ON promotion (id) WHERE finished_at IS NULL;
CREATE INDEX promotion_by_reflex ON promotion (reflex_id, id);
CREATE UNIQUE INDEX promotion_once_a_version ON promotion (reflex_id, source_id)
    WHERE state = 'promoted';

-- A row for each stage that has a verdict.
CREATE TABLE stage (
    promotion_id bigint REFERENCES promotion,
    place int,
    name text NOT NULL,
    verdict text NOT NULL CONSTRAINT stage_verdict_known
        CHECK (verdict IN ('passed', 'failed', 'skipped', 'waiting')),
    detail text NOT NULL,
    evidence jsonb NOT NULL,
    PRIMARY KEY (promotion_id, place)
);

-- A job that a promotion has ordered.
CREATE TABLE trial (
    promotion_id bigint REFERENCES promotion,
    job_id bigint,
    stage text, -- that ordered it; null for the first
    purpose text NOT NULL,
    label text,
    expected bytea, -- the payload of the answer that it must give
    PRIMARY KEY (promotion_id, job_id)
);

-- A good run whose answer later versions must repeat.
CREATE TABLE pin (
    job_id bigint PRIMARY KEY,
    reflex_id bigint NOT NULL REFERENCES reflex,
    answer bytea NOT NULL, -- a payload
    added_by bigint NOT NULL REFERENCES token,
    added_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX pin_by_reflex ON pin (reflex_id, job_id);

-- A job's output. A script has none, so its answer is what it printed, as a JSON string.
CREATE FUNCTION answer_of(job_id bigint) RETURNS bytea STABLE
RETURN (SELECT coalesce(output, (
            SELECT convert_to(
                to_json(readable(coalesce(string_agg(data, '' ORDER BY sequence), '')))::text,
                'UTF8')
            FROM log WHERE log.job_id = result.job_id AND log.attempt = result.attempt
                       AND stream = 1))
        FROM result WHERE result.job_id = answer_of.job_id AND outcome = 'ok');

CREATE TABLE audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    made_at timestamptz NOT NULL DEFAULT now(),
    token_id bigint, -- null for the fleet's own decision
    action text NOT NULL,
    reflex_id bigint,
    version_id bigint,
    subject_id bigint, -- a promotion or a job
    detail text
);
CREATE INDEX audit_objections ON audit (reflex_id, id) WHERE action IN ('deny', 'quarantine');

-- The outbox. A notification commits with what it tells of.
CREATE TABLE notification (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    made_at timestamptz NOT NULL DEFAULT now(),
    event text NOT NULL,
    version_id bigint NOT NULL,
    subject_id bigint,
    message text NOT NULL,
    posted boolean NOT NULL DEFAULT false -- it has its deliveries
);
CREATE INDEX notification_new ON notification (id) WHERE NOT posted;

CREATE TABLE delivery (
    notification_id bigint REFERENCES notification,
    channel text,
    attempts int NOT NULL DEFAULT 0,
    due_at timestamptz DEFAULT now(), -- null once it is delivered or given up
    delivered_at timestamptz,
    error text,
    PRIMARY KEY (notification_id, channel)
);
CREATE INDEX delivery_due ON delivery (channel, due_at) WHERE due_at IS NOT NULL;

-- A promotion with all that is known of it. `present_terms` are what it would be bound to now, and
-- `void` says why it can no longer succeed.
CREATE VIEW promotion_detail AS
SELECT promotion.id, promotion.reflex_id, promotion.source_id, version.id AS version_id,
       reflex.name AS reflex, version.label AS version, promotion.state, promotion.refused,
       requester.id AS token_id, requester.name AS requested_by, requester.role AS requester_role,
       promotion.requested_at, decider.name AS decided_by, promotion.decision, promotion.reason,
       promotion.finished_at, promotion.skips, promotion.force_reason, promotion.settings,
       promotion.summary, promotion.given_class, source.hash AS source_hash, bound.tests_hash,
       coalesce(promotion.terms ->> 'class', bound.class) AS classification,
       promotion.terms, encode(sha256(convert_to(promotion.terms::text, 'UTF8')), 'hex') AS digest,
       jsonb_build_object(
           'source', encode(source.hash, 'hex'), 'tests', encode(bound.tests_hash, 'hex'),
           'environment', encode(sha256(payload_bytes(promotion.environment_files)), 'hex'),
           'runtime', ARRAY(SELECT DISTINCT unnest(job.runtime)
                            FROM trial JOIN job_detail AS job ON job.id = trial.job_id
                            WHERE promotion_id = promotion.id AND job.version_id = version.id
                            ORDER BY 1),
           'class', bound.class, 'grants', bound.grants) AS present_terms,
       CASE WHEN promotion.finished_at IS NOT NULL THEN NULL
            WHEN version.state = 'quarantined' OR version.quarantined_at > promotion.requested_at
            THEN 'this version has been quarantined'
            WHEN EXISTS (SELECT FROM promotion AS later
                         WHERE later.reflex_id = reflex.id AND later.id > promotion.id
                           AND later.source_id = source.id)
            THEN 'its promotion has been asked for again'
            WHEN EXISTS (SELECT FROM version AS other
                         WHERE other.reflex_id = reflex.id
                           AND (other.promoted_at > promotion.requested_at
                                OR (other.id > version.id
                                    AND other.created_at > promotion.requested_at)))
            THEN 'another version has superseded this one'
            WHEN version.allowed_at > promotion.requested_at
            THEN 'it has been allowed the network since it was judged'
            WHEN EXISTS (SELECT FROM pin
                         WHERE pin.reflex_id = reflex.id AND added_at > promotion.requested_at)
            THEN 'a run has been pinned since it was judged'
            WHEN requester.revoked_at IS NOT NULL THEN 'the token that asked has been revoked'
            WHEN promotion.terms ->> 'class' <> bound.class
            THEN 'a bot has submitted this content since it was judged'
       END AS void
FROM promotion
JOIN reflex ON reflex.id = promotion.reflex_id
JOIN source ON source.id = promotion.source_id
JOIN token AS requester ON requester.id = promotion.requested_by
LEFT JOIN token AS decider ON decider.id = promotion.decided_by
LEFT JOIN version ON version.reflex_id = reflex.id AND version.source_id = source.id
CROSS JOIN LATERAL (
    SELECT sha256(payload_bytes(promotion.tests)) AS tests_hash,
           coalesce(promotion.given_class, version.own_class, 'restricted') AS class,
           array_remove(ARRAY[CASE WHEN version.allowed_at IS NOT NULL THEN 'network' END,
                              CASE WHEN source.uses_memory THEN 'memory' END], NULL)
           || ARRAY(SELECT 'binary:' || unnest(string_to_array(source.binaries, ' '))) AS grants
) AS bound;

-- A run of a restricted reflex that waits for a person.
CREATE VIEW waiting_run AS
SELECT job.id, job.reflex_id, version.id AS version_id, reflex.name AS reflex,
       version.label AS version, job.token_id, token.name AS requested_by,
       job.submitted_at AS requested_at, job.inputs,
       encode(sha256(source.hash || coalesce(payload_bytes(job.inputs), '')), 'hex') AS digest,
       CASE WHEN version.state = 'quarantined' OR version.quarantined_at > job.submitted_at
            THEN 'this version has been quarantined'
            WHEN reflex.serving_id <> version.id THEN 'another version has superseded this one'
            WHEN version.allowed_at > job.submitted_at
            THEN 'it has been allowed the network since this run was asked for'
            WHEN token.revoked_at IS NOT NULL THEN 'the token that asked has been revoked'
       END AS void
FROM queue
JOIN job ON job.id = queue.job_id
JOIN reflex ON reflex.id = job.reflex_id
JOIN source ON source.id = job.source_id
JOIN version ON version.reflex_id = job.reflex_id AND version.source_id = job.source_id
JOIN token ON token.id = job.token_id
WHERE queue.awaits_approval;
