-- A service outlives its worker. Its start on that worker ends with the status `waiting`, and the
-- worker that takes it over adds the next start.

ALTER TABLE resident
    DROP CONSTRAINT resident_status_known,
    ADD CONSTRAINT resident_status_known CHECK (
        status IN ('creating', 'running', 'waiting', 'stopped', 'failed', 'terminated', 'timed_out')),
    ADD resumes_at timestamptz, -- from when a worker may take it over
    ADD is_resumed boolean NOT NULL DEFAULT false, -- The fleet made this start, and no caller.
    ADD setbacks int NOT NULL DEFAULT 0, -- the starts before it, in a row, that ended badly
    ADD state text NOT NULL DEFAULT 'fresh'
        CONSTRAINT resident_state_known CHECK (state IN ('fresh', 'saved', 'carried', 'partial', 'lost')),
    ADD state_saved_at timestamptz,
    ADD state_lost text; -- what was lost, and why
CREATE INDEX resident_waiting ON resident (resumes_at) WHERE status = 'waiting';

-- A service's state on its way from one start to the next. Only a cell decodes it. It is not among
-- the chunks, which any operator may read.
CREATE TABLE service_state (
    resident_id bigint REFERENCES resident ON DELETE CASCADE,
    number int,
    data bytea NOT NULL,
    PRIMARY KEY (resident_id, number)
);

-- Saved state lasts only until its service runs again or ends. No call reaches a service before it
-- is `running`, so state that a call could have outdated is never there to be restored.
CREATE FUNCTION settle_service_state() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    is_lost boolean := OLD.status = 'running' AND NEW.status IN ('waiting', 'failed')
                       AND NEW.state <> 'saved';
BEGIN
    IF NEW.status <> 'waiting' OR NEW.state <> 'saved' THEN
        DELETE FROM fleet.service_state WHERE resident_id = NEW.id;
        is_lost := is_lost OR (FOUND AND NEW.state = 'saved');
    END IF;
    IF is_lost THEN
        NEW.state := 'lost';
        NEW.state_saved_at := NULL;
        NEW.state_lost := format('all the state of %s: %s',
                                 (SELECT coalesce(string_agg(child ->> 'name', ', '), 'its children')
                                  FROM json_array_elements(NEW.children::json) AS child),
                                 CASE NEW.status WHEN 'stopped' THEN 'it was stopped'
                                                 ELSE NEW.detail END);
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER service_state_settled BEFORE UPDATE OF status ON resident FOR EACH ROW
WHEN (NEW.service_id IS NOT NULL AND NEW.status <> OLD.status)
EXECUTE FUNCTION settle_service_state();

-- A drained worker is not empty until its services have left.
CREATE OR REPLACE VIEW worker_detail AS
SELECT worker.id, worker.name, key.name AS enrolled_as,
       CASE WHEN key.revoked_at IS NOT NULL THEN 'revoked'
            WHEN NOT present THEN 'gone'
            WHEN seen_at < now() - lease THEN 'silent'
            WHEN drained AND held.jobs + hosted.services > 0 THEN 'draining'
            WHEN drained THEN 'drained'
            WHEN trouble IS NOT NULL THEN 'troubled'
            ELSE 'ready' END AS state,
       slots, held.jobs, labels_in(offers) AS labels, grants_in(offers) AS offers, isolation,
       python, trouble, joined_at, seen_at, present, key_id, hosted.services
FROM worker LEFT JOIN worker_key AS key ON key.id = key_id
CROSS JOIN LATERAL (SELECT count(*) AS jobs FROM queue WHERE worker_id = worker.id) AS held
CROSS JOIN LATERAL (SELECT count(service_id) AS services FROM resident
                    WHERE worker_id = worker.id AND ended_at IS NULL) AS hosted;

CREATE OR REPLACE VIEW report.services AS
SELECT shown.uuid AS id, service, owner, version, shown.status, shown.detail, worker,
       shown.started_at, shown.ended_at, shown.children, shown.memory_bytes, shown.cpu_percent,
       shown.calls, shown.errors, shown.restarts, is_resumed AS resumed, state, state_saved_at,
       state_lost
FROM resident_detail AS shown JOIN resident USING (id) WHERE shown.service_id IS NOT NULL;

COMMENT ON COLUMN report.services.status IS
    'creating, running, waiting (for a worker), failed, stopped or terminated.';
COMMENT ON COLUMN report.services.resumed IS
    'Whether the fleet made this start by itself, since the one before had lost its worker.';
COMMENT ON COLUMN report.services.state IS
    'What last became of its state: fresh, saved, carried, partial or lost.';
COMMENT ON COLUMN report.services.state_saved_at IS 'When the state that is carried was saved.';
COMMENT ON COLUMN report.services.state_lost IS 'What state was lost, and why.';
