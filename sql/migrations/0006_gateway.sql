-- What the gateway and its dashboard need: sessions, figures, and a few more ways in.

-- Of the operation and its arguments, so that an id which comes again with other content is not
-- taken for a resend.
ALTER TABLE request ADD message_hash bytea;

-- A secret that stands for a token for a while. A ticket is only good for one session.
CREATE TABLE session (
    secret_hash bytea PRIMARY KEY,
    token_id bigint NOT NULL REFERENCES token,
    is_ticket boolean NOT NULL,
    expires_at timestamptz NOT NULL
);

-- A caller without a workspace may leave out the files that the fleet has seen.
CREATE INDEX job_suites_by_reflex ON job (reflex_id, id) WHERE kind = 'test';
CREATE INDEX job_by_environment ON job (environment, token_id, id) WHERE environment IS NOT NULL;

-- Figures ----------------------------------------------------------------------------------------

-- The upper bounds of a histogram's buckets. Place 0 is up to the first; the last place has none.
CREATE FUNCTION bucket_bounds_us() RETURNS bigint[] IMMUTABLE
RETURN '{1000, 5000, 25000, 100000, 500000, 2500000, 10000000, 60000000, 600000000}'::bigint[];

-- The jobs that have ended, counted as they do, so that no question about them scans `result` and
-- retention changes no answer. As in `backlog`, each connection writes to rows of its own.
CREATE TABLE tally (
    at timestamptz, -- the start of 10 s; -infinity for all that is older than the charts go
    backend int,
    kind text,
    outcome text,
    wall_place int, -- these two are -1 for jobs that never started
    wait_place int,
    jobs bigint NOT NULL,
    wall_us bigint NOT NULL,
    wait_us bigint NOT NULL,
    PRIMARY KEY (at, backend, kind, outcome, wall_place, wait_place)
) WITH (fillfactor = 50);

CREATE FUNCTION tally_results() RETURNS trigger LANGUAGE plpgsql SET search_path = fleet AS $$
BEGIN
    INSERT INTO tally
    SELECT date_bin('10 s', now(), 'epoch'), pg_backend_pid(), kind, outcome,
           coalesce(width_bucket(wall_us - 1, bucket_bounds_us()), -1),
           coalesce(width_bucket(wait_us - 1, bucket_bounds_us()), -1),
           count(*), coalesce(sum(wall_us), 0), coalesce(sum(wait_us), 0)
    FROM added, LATERAL (
        SELECT kind, (date_part('epoch', leased_at - submitted_at) * 1e6)::bigint AS wait_us
        FROM job WHERE id = job_id OFFSET 0) AS job
    GROUP BY 3, 4, 5, 6
    ON CONFLICT ON CONSTRAINT tally_pkey DO UPDATE
    SET jobs = tally.jobs + excluded.jobs, wall_us = tally.wall_us + excluded.wall_us,
        wait_us = tally.wait_us + excluded.wait_us;
    RETURN NULL;
END $$;

CREATE TRIGGER result_grows AFTER INSERT ON result REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION tally_results();
