-- The fleet's own tables, in schema `fleet`. Operators read schema `report` instead.
--
-- The tables written for every job (job, queue, result, log, trust_event) have no foreign keys:
-- each check would lock a row that all jobs of that reflex, token or worker share.

-- Callers ----------------------------------------------------------------------------------------

CREATE TABLE token (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    role text NOT NULL CONSTRAINT token_role_known CHECK (role IN ('bot', 'operator', 'admin')),
    secret_hash bytea UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz,
    -- The highest queue.turn served so far, and when this token was last served.
    turn bigint NOT NULL DEFAULT 0,
    served_at timestamptz NOT NULL DEFAULT '-infinity'
);
-- Whoever can open a local fleet's socket. It has no secret.
INSERT INTO token (name, role) VALUES ('owner', 'admin');

-- The reply to each request that changed something, so that a resend changes nothing more.
CREATE TABLE request (
    token_id bigint,
    id bytea,
    reply bytea NOT NULL,
    made_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (token_id, id)
);
CREATE INDEX request_by_age ON request (made_at);

-- Large values -----------------------------------------------------------------------------------

CREATE TABLE chunk (
    hash bytea PRIMARY KEY,
    data bytea NOT NULL
);

-- A payload is a short value, or NUL + size (8 bytes) + the hashes of a long value's chunks.
CREATE FUNCTION payload_size(payload bytea) RETURNS bigint IMMUTABLE
RETURN CASE WHEN substr(payload, 1, 1) = '\x00'
            THEN ('x' || encode(substr(payload, 2, 8), 'hex'))::bit(64)::bigint
            ELSE length(payload) END;

CREATE FUNCTION blob_bytes(reference bytea) RETURNS bytea STABLE
RETURN (SELECT CASE WHEN sum(length(data)) = payload_size(reference)
                    THEN string_agg(data, '' ORDER BY at) END
        FROM generate_series(10, length(reference), 32) AS at
        JOIN chunk ON chunk.hash = substr(reference, at, 32));

-- NULL if a chunk is missing.
CREATE FUNCTION payload_bytes(payload bytea) RETURNS bytea STABLE
RETURN CASE WHEN substr(payload, 1, 1) = '\x00' THEN blob_bytes(payload) ELSE payload END;

-- `text` cannot hold NUL or malformed UTF-8. A value with either is shown with octal escapes.
CREATE FUNCTION readable(data bytea) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    RETURN convert_from(data, 'UTF8');
EXCEPTION WHEN character_not_in_repertoire THEN
    RETURN encode(data, 'escape');
END $$;

-- The catalog ------------------------------------------------------------------------------------

CREATE TABLE source (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    content bytea NOT NULL, -- a payload
    from_bot boolean NOT NULL DEFAULT false, -- a bot has submitted it, under whatever name
    inspect_job_id bigint, -- while an inspect job is under way
    inspected boolean NOT NULL DEFAULT false,
    -- The rest is what the inspect job found.
    refusal_type text,
    refusal text,
    warnings text[],
    entry text CONSTRAINT source_entry_known CHECK (entry IN ('function', 'script')),
    preload text, -- the imports that a zygote may hold, separated by spaces
    timeout_ms bigint,
    memory_mb bigint,
    declared_version text,
    classification text,
    summary text,
    dangerous boolean,
    wants_network boolean,
    uses_memory boolean,
    requires text, -- a requirement on each line
    binaries text, -- names, separated by spaces
    model text
);
CREATE INDEX source_by_inspect_job ON source (inspect_job_id) WHERE inspect_job_id IS NOT NULL;

CREATE TABLE reflex (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    created_by bigint NOT NULL REFERENCES token,
    serving_id bigint, -- the version that `reflex run` runs
    trust int NOT NULL DEFAULT 0 CONSTRAINT reflex_trust_in_range CHECK (trust BETWEEN 0 AND 100),
    events bigint NOT NULL DEFAULT 0 -- the number of its last trust event
) WITH (fillfactor = 70);

CREATE TABLE version (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    reflex_id bigint NOT NULL REFERENCES reflex,
    source_id bigint NOT NULL REFERENCES source,
    label text NOT NULL,
    first_label text NOT NULL, -- which still finds it after a promotion has given it another
    created_by bigint NOT NULL REFERENCES token,
    created_at timestamptz NOT NULL DEFAULT now(),
    state text NOT NULL DEFAULT 'sandbox'
        CONSTRAINT version_state_known CHECK (state IN ('sandbox', 'verified', 'quarantined')),
    -- As its file declares; or auto-generated, if a bot submitted it or, earlier, its content.
    own_class text,
    quarantine_reason text,
    quarantined_at timestamptz, -- the last time; a release leaves it
    allowed_at timestamptz, -- since when it may use the network
    -- From its promotion on. The alias is the file with its tags rewritten, as a payload.
    promoted_at timestamptz,
    classification text CONSTRAINT version_class_runs
        CHECK (classification IN ('trusted', 'restricted', 'admin-only')),
    alias bytea,
    alias_hash bytea,
    streak int NOT NULL DEFAULT 0, -- failures in a row
    passes bigint NOT NULL DEFAULT 0,
    failures bigint NOT NULL DEFAULT 0,
    UNIQUE (reflex_id, source_id),
    UNIQUE (reflex_id, label)
) WITH (fillfactor = 70);
CREATE INDEX version_by_age ON version (reflex_id, id);
CREATE INDEX version_by_alias ON version (reflex_id, alias_hash) WHERE alias_hash IS NOT NULL;
ALTER TABLE reflex ADD FOREIGN KEY (serving_id) REFERENCES version;

CREATE TABLE trust_event (
    reflex_id bigint,
    number bigint, -- 1, 2, ... for each reflex: the order that defines its score
    version_id bigint NOT NULL,
    job_id bigint UNIQUE,
    token_id bigint, -- the person, for an event that is not a run's
    recorded_at timestamptz NOT NULL DEFAULT now(),
    delta int NOT NULL,
    score int NOT NULL,
    cause text NOT NULL, -- an outcome, 'rating', 'edit' or 'promotion'
    PRIMARY KEY (reflex_id, number)
);
CREATE UNIQUE INDEX trust_event_once_a_person ON trust_event (version_id, token_id, cause)
    WHERE token_id IS NOT NULL;

-- Jobs. A row of `job` never changes; it has a row in `queue` until it has one in `result`. -------

CREATE SEQUENCE job_id;
CREATE TABLE job (
    id bigint PRIMARY KEY DEFAULT nextval('job_id'),
    token_id bigint NOT NULL,
    reflex_id bigint,
    source_id bigint,
    timeout_ms bigint, -- as the submitter asked
    submitted_at timestamptz NOT NULL DEFAULT now(),
    key_index bigint,
    key text,
    verified boolean NOT NULL DEFAULT false, -- from `reflex run`
    kind text NOT NULL,
    inputs bytea, -- a payload
    files bytea, -- the payload of a tree
    environment text,
    environment_files bytea -- the payload of a tree
);
CREATE UNIQUE INDEX job_by_key ON job (token_id, kind, verified, key, key_index)
    WHERE key IS NOT NULL;
CREATE INDEX job_runs_by_reflex ON job (reflex_id, id) WHERE kind = 'run';

CREATE TABLE queue (
    job_id bigint PRIMARY KEY,
    token_id bigint NOT NULL,
    -- A token's jobs are served by turn. Each batch counts on from the turn being served when it
    -- arrives, so batches interleave and a single run goes next.
    turn bigint NOT NULL,
    awaits_source bigint, -- until that source has been inspected
    worker_id bigint, -- the lease
    reserved_for bigint, -- the worker that is emptying itself to run this job alone
    timeout_ms bigint,
    memory_mb bigint,
    trust int NOT NULL,
    attempt int NOT NULL DEFAULT 0, -- counts leases, and fences the reports of earlier ones
    spent int NOT NULL DEFAULT 0, -- leases that ended in a fault; one handed back is not spent
    attempts_max int NOT NULL,
    fault text,
    alone boolean NOT NULL DEFAULT false, -- its worker died, and it has one attempt left
    awaits_approval boolean NOT NULL DEFAULT false,
    needs text[], -- what its worker must offer, and its cell is granted
    declined_by bigint[], -- the workers that could not provide its packages
    state text NOT NULL GENERATED ALWAYS AS (
        CASE WHEN awaits_source IS NOT NULL THEN 'inspecting'
             WHEN awaits_approval THEN 'awaiting_approval'
             WHEN worker_id IS NOT NULL THEN 'running'
             WHEN spent >= attempts_max THEN 'spent'
             WHEN alone THEN 'last_attempt'
             ELSE 'queued' END) STORED
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000);
CREATE INDEX queue_by_source ON queue (awaits_source) WHERE awaits_source IS NOT NULL;
CREATE INDEX queue_by_worker ON queue (worker_id) WHERE worker_id IS NOT NULL;
CREATE INDEX queue_last_attempts ON queue (job_id) WHERE state = 'last_attempt';
CREATE INDEX queue_spent ON queue (job_id) WHERE state = 'spent';
CREATE INDEX queue_approvals ON queue (job_id) WHERE awaits_approval;
CREATE INDEX queue_demanding ON queue (job_id) WHERE needs IS NOT NULL OR declined_by IS NOT NULL;

CREATE FUNCTION suits(job queue, worker_id bigint, offers text[]) RETURNS boolean IMMUTABLE
RETURN (job.needs IS NULL OR job.needs <@ offers)
   AND (job.declined_by IS NULL OR worker_id <> ALL (job.declined_by));

CREATE TABLE result (
    job_id bigint PRIMARY KEY,
    finished_at timestamptz NOT NULL DEFAULT now(),
    worker_id bigint,
    wall_us bigint,
    cpu_us bigint,
    memory_peak_bytes bigint,
    tokens bigint,
    attempt int NOT NULL, -- the lease whose logs belong to this result
    attempts int NOT NULL,
    trust int, -- the reflex's score at the time, for a run that has no trust event
    outcome text NOT NULL CONSTRAINT result_outcome_known CHECK (outcome IN (
        'ok', 'error', 'timeout', 'memory', 'violation', 'crashed', 'rejected', 'refused',
        'cancelled', 'lost')),
    output bytea, -- a payload
    files bytea, -- the payload of a tree
    error_type text,
    error_message text,
    traceback text,
    warnings text[],
    grants text[], -- its needs
    pinned text[] -- NAME==VERSION for each package and program that it asked for
);

CREATE TABLE log (
    job_id bigint,
    attempt int,
    sequence int,
    logged_at timestamptz NOT NULL DEFAULT now(),
    stream int NOT NULL CONSTRAINT log_stream_known CHECK (stream IN (1, 2)),
    data bytea NOT NULL,
    PRIMARY KEY (job_id, attempt, sequence)
);

-- Processes --------------------------------------------------------------------------------------

-- A row for each start of a worker. Its seen_at renews all its leases at once.
CREATE TABLE worker (
    id bigint PRIMARY KEY,
    name text NOT NULL,
    slots int NOT NULL,
    isolation text,
    python text, -- its version
    offers text[] NOT NULL,
    trouble text, -- why it can start no cell
    sequence bigint NOT NULL, -- of its latest sync
    lease interval NOT NULL,
    present boolean NOT NULL,
    seen_at timestamptz NOT NULL
) WITH (fillfactor = 50);
CREATE INDEX worker_present ON worker (id) WHERE present;

-- When each broker was able to hear workers, without a gap.
CREATE TABLE broker (
    id bigint PRIMARY KEY,
    listening_since timestamptz NOT NULL,
    seen_at timestamptz NOT NULL
) WITH (fillfactor = 50);

-- A job with all that is known of it.
CREATE VIEW job_detail AS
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
            ELSE ARRAY['python==' || worker.python] || result.pinned END AS runtime
FROM job
LEFT JOIN result ON result.job_id = job.id
LEFT JOIN reflex ON reflex.id = job.reflex_id
LEFT JOIN source ON source.id = job.source_id
LEFT JOIN version ON version.reflex_id = job.reflex_id AND version.source_id = job.source_id
LEFT JOIN trust_event AS event ON event.job_id = job.id
LEFT JOIN worker ON worker.id = result.worker_id;

-- A reflex with its newest version. A name whose every file was refused has no version, and no row.
CREATE VIEW reflex_detail AS
SELECT reflex.id, reflex.name, newest.label AS version, newest.state,
       coalesce(newest.classification, newest.own_class) AS classification, reflex.trust,
       source.summary, total.versions, total.passes, total.failures, total.created_at,
       (SELECT label FROM version WHERE id = reflex.serving_id) AS serving
FROM reflex
CROSS JOIN LATERAL (SELECT * FROM version WHERE reflex_id = reflex.id ORDER BY id DESC LIMIT 1)
    AS newest
JOIN source ON source.id = newest.source_id
CROSS JOIN LATERAL (
    SELECT count(*) AS versions, sum(passes)::bigint AS passes, sum(failures)::bigint AS failures,
           min(created_at) AS created_at
    FROM version WHERE reflex_id = reflex.id) AS total;
