-- Residents: the cells that stay alive, as boxes and as services.

CREATE TABLE template (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    name text COLLATE "C" NOT NULL UNIQUE,
    description text NOT NULL,
    language text NOT NULL,
    requires text, -- a line each
    memory_mb int NOT NULL, -- half of which may be files
    is_stock boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO template (name, description, language, memory_mb, is_stock)
VALUES ('python-base-v1', 'The worker''s Python and programs', 'python', 1024, true),
       ('javascript-base-v1', 'The worker''s Node.js and programs', 'javascript', 1024, true);

CREATE TABLE service (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    resident_id bigint -- its latest
);

CREATE TABLE service_version (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    service_id bigint NOT NULL REFERENCES service,
    previous_id bigint, -- that it replaced
    label text NOT NULL,
    plan text NOT NULL, -- JSON: what its service.yaml says
    files text NOT NULL, -- JSON: each by its path, in base64
    created_at timestamptz NOT NULL DEFAULT now(),
    is_proven boolean NOT NULL DEFAULT false -- it has been loaded
);
CREATE INDEX service_version_by_service ON service_version (service_id, id);

CREATE TABLE resident (
    id bigint PRIMARY KEY DEFAULT nextval('job_id'),
    uuid uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    request_key bytea NOT NULL UNIQUE, -- the id of the request that made it
    token_id bigint NOT NULL REFERENCES token,
    worker_id bigint NOT NULL REFERENCES worker,
    needs text[] NOT NULL,
    memory_mb int NOT NULL,
    status text NOT NULL DEFAULT 'creating' CONSTRAINT resident_status_known
        CHECK (status IN ('creating', 'running', 'stopped', 'failed', 'terminated', 'timed_out')),
    detail text, -- why it has ended
    started_at timestamptz NOT NULL DEFAULT now(),
    ended_at timestamptz,

    -- Of a box.
    template text,
    template_id uuid,
    metadata text,
    timeout_at timestamptz,

    -- Of a service.
    service_id bigint REFERENCES service,
    version_id bigint REFERENCES service_version,
    children text, -- JSON
    warned text[] NOT NULL DEFAULT '{}', -- the events that have been notified

    -- As its worker last said.
    report_number bigint NOT NULL DEFAULT 0,
    memory_bytes bigint,
    cpu_percent float8,
    calls bigint NOT NULL DEFAULT 0,
    errors bigint NOT NULL DEFAULT 0,
    restarts bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 70);
CREATE INDEX resident_live ON resident (worker_id) WHERE ended_at IS NULL;
CREATE INDEX resident_boxes ON resident (token_id, id)
    WHERE service_id IS NULL AND status IN ('running', 'failed');

CREATE TABLE resident_sample (
    resident_id bigint REFERENCES resident ON DELETE CASCADE,
    number bigint,
    at timestamptz NOT NULL DEFAULT now(),
    memory_bytes bigint NOT NULL,
    cpu_percent float8 NOT NULL,
    calls bigint NOT NULL,
    errors bigint NOT NULL,
    restarts bigint NOT NULL,
    PRIMARY KEY (resident_id, number)
);

CREATE TABLE resident_log (
    resident_id bigint REFERENCES resident ON DELETE CASCADE,
    sequence bigint,
    at timestamptz NOT NULL DEFAULT now(),
    stream text NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (resident_id, sequence)
);

-- The secret in a host URL.
CREATE TABLE box_port (
    key text PRIMARY KEY,
    resident_id bigint NOT NULL REFERENCES resident ON DELETE CASCADE,
    port int NOT NULL,
    UNIQUE (resident_id, port)
);

-- `status` and `detail` are what is true now, whether or not a scheduler has yet written that down.
CREATE VIEW resident_detail AS
SELECT resident.id, uuid::text, CASE WHEN service_id IS NULL THEN 'box' ELSE 'service' END AS kind,
       (SELECT name FROM service WHERE id = service_id) AS service, token.name AS owner,
       worker.name AS worker, coalesce(due.status, resident.status) AS status,
       coalesce(due.detail, resident.detail) AS detail, due.status IS NOT NULL AS is_due,
       ended_at IS NULL AND due.status IS NULL AS is_live, started_at, ended_at, timeout_at,
       template, template_id::text, metadata, memory_mb,
       (SELECT label FROM service_version WHERE id = version_id) AS version, children, memory_bytes,
       cpu_percent, calls, errors, restarts, needs, request_key, token_id, worker_id, service_id,
       version_id, (date_part('epoch', clock_timestamp() - started_at) * 1000)::bigint AS age_ms
FROM resident JOIN token ON token.id = token_id JOIN worker ON worker.id = worker_id
LEFT JOIN LATERAL (
    SELECT status, detail FROM (VALUES
        (timeout_at <= now(), 'timed_out', 'its time was up'),
        (token.revoked_at IS NOT NULL, 'terminated', 'its token was revoked'),
        (NOT worker.present, 'failed', 'its worker has gone')) AS cause(holds, status, detail)
    WHERE holds AND ended_at IS NULL LIMIT 1) AS due ON true;

-- As the sandbox API shows it. One that has failed is shown until its time is up.
CREATE VIEW box_detail AS
SELECT id, uuid AS sandbox_id, status, template, template_id, started_at, timeout_at, ended_at,
       1 AS cpu_count, memory_mb, metadata, token_id,
       status IN ('running', 'failed') AND timeout_at > now() AS is_shown
FROM resident_detail WHERE service_id IS NULL;

-- Schema `report` ---------------------------------------------------------------------------------

CREATE VIEW report.boxes AS
SELECT uuid AS id, owner, template, status, detail, worker, started_at, timeout_at, ended_at,
       metadata, memory_mb, memory_bytes, cpu_percent, calls, errors
FROM resident_detail WHERE service_id IS NULL;

COMMENT ON VIEW report.boxes IS 'Every box.';
COMMENT ON COLUMN report.boxes.id IS 'Its sandbox_id.';
COMMENT ON COLUMN report.boxes.owner IS 'The name of the token that made it.';
COMMENT ON COLUMN report.boxes.template IS 'The name of its template.';
COMMENT ON COLUMN report.boxes.status IS 'creating, running, failed, terminated or timed_out.';
COMMENT ON COLUMN report.boxes.detail IS 'Why it ended.';
COMMENT ON COLUMN report.boxes.worker IS 'host:pid, as in report.workers.';
COMMENT ON COLUMN report.boxes.started_at IS 'When it was asked for.';
COMMENT ON COLUMN report.boxes.timeout_at IS 'When its time is up.';
COMMENT ON COLUMN report.boxes.ended_at IS 'When it ended.';
COMMENT ON COLUMN report.boxes.metadata IS 'The JSON that it was made with.';
COMMENT ON COLUMN report.boxes.memory_mb IS 'Its limit on memory.';
COMMENT ON COLUMN report.boxes.memory_bytes IS 'What its processes held at the last sample.';
COMMENT ON COLUMN report.boxes.cpu_percent IS 'Its use of one core, up to the last sample.';
COMMENT ON COLUMN report.boxes.calls IS 'The commands and the pieces of code that it has run.';
COMMENT ON COLUMN report.boxes.errors IS 'Those of them that failed or timed out.';

CREATE VIEW report.services AS
SELECT uuid AS id, service, owner, version, status, detail, worker, started_at, ended_at, children,
       memory_bytes, cpu_percent, calls, errors, restarts
FROM resident_detail WHERE service_id IS NOT NULL;

COMMENT ON VIEW report.services IS 'Every start and restart of a service.';
COMMENT ON COLUMN report.services.id IS 'Of this start.';
COMMENT ON COLUMN report.services.service IS 'The ID that commands take.';
COMMENT ON COLUMN report.services.owner IS 'The name of the token that started it.';
COMMENT ON COLUMN report.services.version IS 'The version that it runs, or last ran.';
COMMENT ON COLUMN report.services.status IS 'creating, running, failed, stopped or terminated.';
COMMENT ON COLUMN report.services.detail IS 'Why it ended.';
COMMENT ON COLUMN report.services.worker IS 'host:pid, as in report.workers.';
COMMENT ON COLUMN report.services.started_at IS 'When it was asked for.';
COMMENT ON COLUMN report.services.ended_at IS 'When it ended.';
COMMENT ON COLUMN report.services.children IS 'JSON: each child''s name and restarts, in order.';
COMMENT ON COLUMN report.services.memory_bytes IS 'What its processes held at the last sample.';
COMMENT ON COLUMN report.services.cpu_percent IS 'Its use of one core, up to the last sample.';
COMMENT ON COLUMN report.services.calls IS 'The calls that it has had.';
COMMENT ON COLUMN report.services.errors IS 'Those of them that raised, timed out or crashed.';
COMMENT ON COLUMN report.services.restarts IS 'How often its supervisor has restarted children.';

CREATE VIEW report.resident_samples AS
SELECT uuid::text AS id, at, sample.memory_bytes, sample.cpu_percent, sample.calls, sample.errors,
       sample.restarts
FROM resident_sample AS sample JOIN resident ON resident.id = resident_id;

COMMENT ON VIEW report.resident_samples IS 'The latest measurements of each box and service.';
COMMENT ON COLUMN report.resident_samples.id IS 'As in report.boxes or report.services.';
COMMENT ON COLUMN report.resident_samples.at IS 'When it was stored.';
COMMENT ON COLUMN report.resident_samples.memory_bytes IS 'What its processes held.';
COMMENT ON COLUMN report.resident_samples.cpu_percent IS 'Its use of one core since the last.';
COMMENT ON COLUMN report.resident_samples.calls IS 'Since it started.';
COMMENT ON COLUMN report.resident_samples.errors IS 'Since it started.';
COMMENT ON COLUMN report.resident_samples.restarts IS 'Since it started.';

CREATE VIEW report.resident_logs AS
SELECT uuid::text AS id, sequence, at, stream, text
FROM resident_log JOIN resident ON resident.id = resident_id;

COMMENT ON VIEW report.resident_logs IS 'The latest output of each box and service, in chunks.';
COMMENT ON COLUMN report.resident_logs.id IS 'As in report.boxes or report.services.';
COMMENT ON COLUMN report.resident_logs.sequence IS 'The order of its chunks.';
COMMENT ON COLUMN report.resident_logs.at IS 'When it was stored.';
COMMENT ON COLUMN report.resident_logs.stream IS 'stdout or stderr.';
COMMENT ON COLUMN report.resident_logs.text IS 'What was printed.';

COMMENT ON COLUMN report.notifications.event IS
    'What happened, such as approval_needed, promoted or service_failed.';
COMMENT ON COLUMN report.questions.purpose IS 'explanation, summary, edge_cases, build or health.';
