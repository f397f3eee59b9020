-- A replay is a job that runs the witness of one finding again. It is no task of the finding's
-- flow, so that it can change no verdict.
CREATE TABLE replay (
    job_id bigint PRIMARY KEY REFERENCES job ON DELETE CASCADE,
    flow_id bigint NOT NULL REFERENCES flow,
    finding jsonb NOT NULL -- What people are shown of it.
);

-- Retention leaves these jobs, with their logs. A promotion's jobs are its evidence, and stay. So
-- do the evidence jobs of a patch that has findings, since a replay is a copy of one.
CREATE OR REPLACE VIEW kept_job AS
SELECT job_id FROM task JOIN flow ON flow.id = flow_id
WHERE type = 'promotion' OR finished_at IS NULL
   OR EXISTS (SELECT FROM job WHERE id = job_id AND kind = 'evidence')
      AND EXISTS (SELECT FROM finding WHERE finding.flow_id = task.flow_id)
UNION ALL SELECT job_id FROM pin
UNION ALL SELECT job_id FROM cached_job;
