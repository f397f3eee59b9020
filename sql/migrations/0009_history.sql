-- A result repeats what reports group by, so that they read one table and join none. The names
-- differ from the job's, or an older daemon's statements would become ambiguous.
ALTER TABLE result ADD job_kind text, ADD job_token bigint, ADD job_reflex bigint,
                   ADD job_source bigint, ADD wait_us bigint;

UPDATE result
SET job_kind = kind, job_token = token_id, job_reflex = reflex_id, job_source = source_id,
    wait_us = date_part('epoch', leased_at - submitted_at) * 1e6
FROM job WHERE job.id = job_id;

-- For the results that such a daemon stores.
CREATE FUNCTION repeat_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT kind, token_id, reflex_id, source_id, date_part('epoch', NEW.leased_at - submitted_at) * 1e6
    INTO NEW.job_kind, NEW.job_token, NEW.job_reflex, NEW.job_source, NEW.wait_us
    FROM fleet.job WHERE id = NEW.job_id;
    RETURN NEW;
END $$;

CREATE TRIGGER result_lacks_job BEFORE INSERT ON result FOR EACH ROW WHEN (NEW.job_kind IS NULL)
    EXECUTE FUNCTION repeat_job();

CREATE INDEX result_runs_by_reflex ON result (job_reflex, job_id) WHERE job_kind = 'run';
CREATE INDEX trust_event_failures ON trust_event (reflex_id) WHERE delta < 0;

CREATE OR REPLACE FUNCTION tally_results() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO fleet.tally
    SELECT date_bin('10 s', now(), 'epoch'), pg_backend_pid(), job_kind, outcome,
           coalesce(width_bucket(wall_us - 1, fleet.bucket_bounds_us()), -1),
           coalesce(width_bucket(wait_us - 1, fleet.bucket_bounds_us()), -1),
           count(*), coalesce(sum(wall_us), 0), coalesce(sum(wait_us), 0)
    FROM added GROUP BY 3, 4, 5, 6
    ON CONFLICT ON CONSTRAINT tally_pkey DO UPDATE
    SET jobs = tally.jobs + excluded.jobs, wall_us = tally.wall_us + excluded.wall_us,
        wait_us = tally.wait_us + excluded.wait_us;
    RETURN NULL;
END $$;

-- The median, the 95th and the greatest. As an aggregate it would have whole rows sorted by group.
CREATE FUNCTION percentiles(figures bigint[]) RETURNS bigint[] IMMUTABLE STRICT
RETURN (SELECT percentile_disc(ARRAY[0.5, 0.95, 1]) WITHIN GROUP (ORDER BY figure)
        FROM (SELECT unnest(figures)) AS given(figure));

CREATE FUNCTION suits_any(job queue, worker_ids bigint[], offers text[]) RETURNS boolean IMMUTABLE
RETURN (job.needs IS NULL OR job.needs <@ offers)
   AND (job.declined_by IS NULL OR NOT worker_ids <@ job.declined_by);

CREATE OR REPLACE FUNCTION suits(job queue, worker_id bigint, offers text[]) RETURNS boolean IMMUTABLE
RETURN suits_any(job, ARRAY[worker_id], offers);
