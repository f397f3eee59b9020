-- Other hosts, placement, each token's share of the queue, and retention.

-- Keys -------------------------------------------------------------------------------------------

-- The CURVE keys that all brokers share. The first to start makes them.
CREATE TABLE fleet_key (
    is_the_one boolean PRIMARY KEY DEFAULT true CONSTRAINT fleet_key_single CHECK (is_the_one),
    public_key bytea NOT NULL,
    secret_key bytea NOT NULL
);

ALTER TABLE token ADD public_key bytea UNIQUE;

CREATE TABLE worker_key (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    public_key bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
CREATE UNIQUE INDEX worker_key_by_name ON worker_key (name) WHERE revoked_at IS NULL;

ALTER TABLE worker
    ADD key_id bigint, -- null on a Unix socket
    ADD drained boolean NOT NULL DEFAULT false,
    ADD joined_at timestamptz NOT NULL DEFAULT now();
CREATE INDEX worker_by_key ON worker (key_id, joined_at) WHERE key_id IS NOT NULL;

CREATE FUNCTION host_of(worker_name text) RETURNS text IMMUTABLE
RETURN regexp_replace(worker_name, ':\d+$', '');

ALTER TABLE broker ADD address text; -- at which other hosts reach it

-- The queue --------------------------------------------------------------------------------------

ALTER TABLE queue ADD leased_at timestamptz;
ALTER TABLE result ADD leased_at timestamptz, ADD logs_removed boolean NOT NULL DEFAULT false;

-- Jobs with the same needs are a lane, so that a claim steps over a lane that it cannot serve.
CREATE FUNCTION lane_of(needs text[]) RETURNS bigint IMMUTABLE
RETURN coalesce(hash_array_extended(needs, 0), 0);
CREATE INDEX queue_in_lanes ON queue (token_id, lane_of(needs), turn, trust DESC, job_id)
    WHERE state = 'queued';

CREATE FUNCTION is_label(need text) RETURNS boolean IMMUTABLE RETURN need LIKE 'label:%';

CREATE FUNCTION labels_in(needs text[]) RETURNS text[] IMMUTABLE
RETURN ARRAY(SELECT split_part(need, ':', 2) FROM unnest(needs) AS need WHERE is_label(need));

CREATE FUNCTION grants_in(needs text[]) RETURNS text[] IMMUTABLE
RETURN ARRAY(SELECT need FROM unnest(needs) AS need WHERE NOT is_label(need));

-- A token has as many rows in `queue` as its rows here add up to. Each connection writes to its own
-- row, so the count takes no lock that another transaction could want.
CREATE TABLE backlog (
    token_id bigint,
    backend int,
    jobs bigint NOT NULL,
    PRIMARY KEY (token_id, backend)
) WITH (fillfactor = 30);

CREATE FUNCTION count_backlog() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO fleet.backlog (token_id, backend, jobs)
    SELECT token_id, pg_backend_pid(), count(*) * TG_ARGV[0]::int FROM changed GROUP BY token_id
    ON CONFLICT (token_id, backend) DO UPDATE SET jobs = backlog.jobs + excluded.jobs;
    RETURN NULL;
END $$;

CREATE TRIGGER queue_grows AFTER INSERT ON queue REFERENCING NEW TABLE AS changed
    EXECUTE FUNCTION count_backlog('1');
CREATE TRIGGER queue_shrinks AFTER DELETE ON queue REFERENCING OLD TABLE AS changed
    EXECUTE FUNCTION count_backlog('-1');
INSERT INTO backlog SELECT token_id, 0, count(*) FROM queue GROUP BY token_id;

-- Which chunks a value is made of ----------------------------------------------------------------

-- STRICT keeps it from being inlined, which would compute its argument again for each hash.
CREATE FUNCTION hashes_in(bytes bytea, skipped int) RETURNS SETOF bytea IMMUTABLE STRICT
BEGIN ATOMIC
    SELECT substr(bytes, at, 32) FROM generate_series(skipped + 1, length(bytes), 32) AS at;
END;

CREATE FUNCTION payload_chunks(payload bytea) RETURNS SETOF bytea IMMUTABLE
BEGIN ATOMIC
    SELECT * FROM hashes_in(payload, 9) WHERE substr(payload, 1, 1) = '\x00';
END;

CREATE FUNCTION tarball_chunks(payload bytea) RETURNS SETOF bytea STABLE STRICT
BEGIN ATOMIC
    SELECT * FROM payload_chunks(payload)
    UNION ALL SELECT * FROM hashes_in(payload_bytes(payload), 0);
END;

-- A manifest is whatever its sender wrote, and one that is malformed has no files.
CREATE FUNCTION tree_chunks(payload bytea) RETURNS SETOF bytea LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN QUERY SELECT * FROM fleet.payload_chunks(payload);
    BEGIN
        RETURN QUERY SELECT hash
        FROM json_array_elements(fleet.payload_json(payload)) AS entry,
             fleet.payload_chunks(decode(entry ->> 'payload', 'base64')) AS hash;
    EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
        NULL;
    END;
END $$;

-- The chunks of each job's files.
CREATE VIEW job_chunk AS
SELECT id AS job_id, hash FROM job, tarball_chunks(tarball) AS hash WHERE tarball IS NOT NULL
UNION ALL SELECT id, hash FROM job, tree_chunks(files) AS hash WHERE files IS NOT NULL
UNION ALL SELECT id, hash FROM job, tree_chunks(environment_files) AS hash
          WHERE environment_files IS NOT NULL;

-- The same, written out when a job's worker first asks for one, so that each further check is one
-- step through an index. It can always be made again.
CREATE UNLOGGED TABLE job_chunk_cache (
    job_id bigint,
    hash bytea,
    PRIMARY KEY (job_id, hash)
);

-- Retention removes every other chunk. A migration that adds a payload column must add it here.
CREATE VIEW chunk_in_use AS
SELECT hash FROM job_chunk
UNION ALL SELECT payload_chunks(inputs) FROM job WHERE substr(inputs, 1, 1) = '\x00'
UNION ALL SELECT payload_chunks(content) FROM source
UNION ALL SELECT payload_chunks(alias) FROM version
UNION ALL SELECT payload_chunks(output) FROM result WHERE substr(output, 1, 1) = '\x00'
UNION ALL SELECT tree_chunks(files) FROM result WHERE files IS NOT NULL
UNION ALL SELECT tree_chunks(tests) FROM promotion
UNION ALL SELECT tree_chunks(environment_files) FROM promotion
UNION ALL SELECT payload_chunks(expected) FROM trial
UNION ALL SELECT payload_chunks(answer) FROM pin
UNION ALL SELECT payload_chunks(diff) FROM patch
UNION ALL SELECT payload_chunks(lists) FROM patch
UNION ALL SELECT tarball_chunks(tarball) FROM patch WHERE finished_at IS NULL;

ALTER TABLE chunk ADD unused_since timestamptz;

-- Retention leaves these, with their logs.
CREATE INDEX trial_by_job ON trial (job_id);
CREATE INDEX shared_job_by_job ON shared_job (job_id);
CREATE VIEW kept_job AS
SELECT job_id FROM trial
UNION ALL SELECT job_id FROM pin
UNION ALL SELECT job_id FROM shared_job
UNION ALL SELECT job_id FROM patch_job JOIN patch ON patch.id = patch_id WHERE finished_at IS NULL;

-- Schema `report` ---------------------------------------------------------------------------------

-- A view's functions run as its reader. Only the views can name this one for reflex_report, which
-- may not use schema `fleet`.
ALTER FUNCTION blob_bytes SECURITY DEFINER;

CREATE OR REPLACE VIEW report.runs AS
SELECT job.id, reflex, version, job.outcome, wall_ms, cpu_ms, job.memory_peak_bytes, return_bytes,
       job.tokens, trust_delta, trust_score, state, submitted_at, job.finished_at,
       (SELECT name FROM token WHERE token.id = job.token_id) AS submitted_by, key,
       readable(payload_bytes(inputs)) AS inputs, readable(payload_bytes(job.output)) AS output,
       job.error_type, job.error_message, job.traceback, job.warnings,
       ARRAY(SELECT entry ->> 'path'
             FROM json_array_elements(readable(payload_bytes(job.files))::json) AS entry) AS files,
       worker, job.attempts, encode(source_hash, 'hex') AS source_sha256, verified,
       environment AS env, runtime, job.grants, result.leased_at AS started_at,
       extract(epoch FROM result.leased_at - submitted_at)::float8 * 1000 AS wait_ms
FROM job_detail AS job LEFT JOIN result ON result.job_id = job.id WHERE kind = 'run';

COMMENT ON COLUMN report.runs.started_at IS
    'When a worker took the attempt that finished it. Null if none did.';
COMMENT ON COLUMN report.runs.wait_ms IS 'From submitted_at to started_at.';

CREATE VIEW worker_detail AS
SELECT worker.id, worker.name, key.name AS enrolled_as,
       CASE WHEN key.revoked_at IS NOT NULL THEN 'revoked'
            WHEN NOT present THEN 'gone'
            WHEN seen_at < now() - lease THEN 'silent'
            WHEN drained AND held.jobs > 0 THEN 'draining'
            WHEN drained THEN 'drained'
            WHEN trouble IS NOT NULL THEN 'troubled'
            ELSE 'ready' END AS state,
       slots, held.jobs, labels_in(offers) AS labels, grants_in(offers) AS offers, isolation,
       python, trouble, joined_at, seen_at, present, key_id
FROM worker LEFT JOIN worker_key AS key ON key.id = key_id
CROSS JOIN LATERAL (SELECT count(*) AS jobs FROM queue WHERE worker_id = worker.id) AS held;

CREATE VIEW report.workers AS
SELECT name, enrolled_as, state, slots, jobs, labels, offers, isolation, python, trouble, joined_at,
       seen_at
FROM worker_detail;

COMMENT ON VIEW report.workers IS 'Every start of a worker.';
COMMENT ON COLUMN report.workers.name IS 'host:pid, as in report.runs.';
COMMENT ON COLUMN report.workers.enrolled_as IS
    'The name of its key; null for a worker on a broker''s Unix socket.';
COMMENT ON COLUMN report.workers.state IS
    'ready, troubled, draining, drained, silent (its leases are about to expire), gone or revoked.';
COMMENT ON COLUMN report.workers.slots IS 'How many jobs it runs at once.';
COMMENT ON COLUMN report.workers.jobs IS 'How many are leased to it now.';
COMMENT ON COLUMN report.workers.labels IS 'Its REFLEX_LABELS.';
COMMENT ON COLUMN report.workers.offers IS 'What it can grant: network, memory, binary:NAME.';
COMMENT ON COLUMN report.workers.isolation IS 'What is in force in its cells.';
COMMENT ON COLUMN report.workers.python IS 'The version of its Python.';
COMMENT ON COLUMN report.workers.trouble IS 'Why it can start no cell; or null.';
COMMENT ON COLUMN report.workers.joined_at IS 'When it was first heard.';
COMMENT ON COLUMN report.workers.seen_at IS 'When it was last heard.';

CREATE VIEW report.queue AS
SELECT job.id, job.kind, reflex.name AS reflex, queue.state, token.name AS submitted_by,
       job.submitted_at, labels_in(needs) AS labels, grants_in(needs) AS needs,
       worker.name AS worker, CASE WHEN worker_id IS NOT NULL THEN leased_at END AS started_at,
       spent AS faults, fault AS last_fault
FROM queue JOIN job ON job.id = queue.job_id
LEFT JOIN reflex ON reflex.id = job.reflex_id
LEFT JOIN token ON token.id = queue.token_id
LEFT JOIN worker ON worker.id = queue.worker_id;

COMMENT ON VIEW report.queue IS 'Every job that is unfinished, of whatever kind.';
COMMENT ON COLUMN report.queue.id IS 'The id that `reflex result` and `reflex cancel` take.';
COMMENT ON COLUMN report.queue.kind IS
    'run, test, simulate or inspect; prepare, plan, trial or scan for a promotion; '
    'survey or command for a repository.';
COMMENT ON COLUMN report.queue.reflex IS 'The reflex''s name, if it has one.';
COMMENT ON COLUMN report.queue.state IS 'As in report.runs.';
COMMENT ON COLUMN report.queue.submitted_by IS 'The name of the token that it counts against.';
COMMENT ON COLUMN report.queue.submitted_at IS 'When the fleet accepted it.';
COMMENT ON COLUMN report.queue.labels IS 'Those that its worker must have.';
COMMENT ON COLUMN report.queue.needs IS 'What its worker must offer.';
COMMENT ON COLUMN report.queue.worker IS 'The worker that has it now; or null.';
COMMENT ON COLUMN report.queue.started_at IS 'When that worker took it.';
COMMENT ON COLUMN report.queue.faults IS 'How many attempts have ended in a fault of the fleet.';
COMMENT ON COLUMN report.queue.last_fault IS 'What the latest was.';
