-- A replay is a job that runs the witness of one finding again. It is no task of the finding's
-- flow, so that it can change no verdict.
CREATE TABLE replay (
    job_id bigint PRIMARY KEY REFERENCES job ON DELETE CASCADE,
    flow_id bigint NOT NULL REFERENCES flow,
    finding jsonb NOT NULL -- What people are shown of it.
);
