-- A CI run gains a set-up, a matrix, artifacts, a priority and a group.

ALTER TABLE ci_run
    -- Otherwise `project` is only the name of the folder that was sent, and is granted nothing.
    ADD names_project boolean NOT NULL DEFAULT false,
    ADD priority int NOT NULL DEFAULT 0 CONSTRAINT ci_run_priority_known
        CHECK (priority BETWEEN -1 AND 1),
    ADD group_name text,
    ADD is_untrusted boolean NOT NULL DEFAULT false,
    ADD may_install boolean NOT NULL DEFAULT false, -- Its set-ups may reach the package indexes.
    ADD matrix text[] NOT NULL DEFAULT '{}', -- The names of its variants, if it has a matrix.
    -- These two are null until its set-ups have ended.
    ADD setup_cached boolean,
    ADD setup_seconds float8,
    ADD artifacts bytea; -- The payload of their manifest.

-- A shard's label is what the lines of its output begin with.
UPDATE task SET label = round + 1 || '/' || shards
FROM ci_run WHERE ci_run.id = flow_id AND purpose = 'shard' AND shards > 1;

CREATE OR REPLACE VIEW ci_run_detail AS
SELECT ci_run.id, project, command, state, status, ci_run.reason, tree, passed, failed, errors,
       skipped, token_name(token_id) AS submitted_by, requested_at AS submitted_at, finished_at,
       coalesce(warnings, '{}') AS warnings, result, token_id, audience,
       (ARRAY['low', 'normal', 'high'])[priority + 2] AS priority, group_name,
       is_untrusted AS untrusted, shards, matrix, setup_cached, setup_seconds, artifacts
FROM ci_run JOIN flow ON flow.id = ci_run.id;

-- Retention removes every other chunk. A migration that adds a payload column must add it here.
CREATE OR REPLACE VIEW chunk_in_use AS
SELECT hash FROM job_chunk
UNION ALL SELECT payload_chunks(inputs) FROM job WHERE substr(inputs, 1, 1) = '\x00'
UNION ALL SELECT payload_chunks(content) FROM source
UNION ALL SELECT payload_chunks(alias) FROM version
UNION ALL SELECT payload_chunks(output) FROM result WHERE substr(output, 1, 1) = '\x00'
UNION ALL SELECT tree_chunks(files) FROM result WHERE files IS NOT NULL
UNION ALL SELECT tree_chunks(tests) FROM promotion
UNION ALL SELECT tree_chunks(environment_files) FROM promotion
UNION ALL SELECT payload_chunks(expected) FROM task WHERE expected IS NOT NULL
UNION ALL SELECT payload_chunks(answer) FROM pin
UNION ALL SELECT payload_chunks(diff) FROM patch
UNION ALL SELECT payload_chunks(lists) FROM patch
UNION ALL SELECT payload_chunks(result) FROM ci_run
UNION ALL SELECT tree_chunks(artifacts) FROM ci_run WHERE artifacts IS NOT NULL
UNION ALL SELECT tarball_chunks(tarball) FROM patch JOIN flow USING (id)
          WHERE flow.finished_at IS NULL
UNION ALL SELECT tarball_chunks(tarball) FROM ci_run JOIN flow USING (id)
          WHERE flow.finished_at IS NULL;

-- Priorities -------------------------------------------------------------------------------------

ALTER TABLE queue ADD priority int; -- That of its CI run. It is null for any other job.

-- The turn of a job of low priority. Serving it does not move its token's turn on.
CREATE FUNCTION last_turn() RETURNS bigint IMMUTABLE RETURN 9223372036854775807;

-- A CI run queues its shards only after its survey and its set-up. This says whether a job must give
-- way to a more urgent run of its token that has not come so far, since the job could take the slot
-- that those shards are about to want, and keep it for minutes. It does not wait out a set-up that
-- installs something. The function is in PL/pgSQL so that a claim of plain runs never plans it.
CREATE FUNCTION gives_way(owner bigint, own_priority int, own_needs text[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM fleet.flow
        WHERE finished_at IS NULL AND type = 'ci' AND token_id = owner AND put_off_until IS NULL
          AND (labels IS NULL OR string_to_array(labels, ' ') <@ own_needs)
          AND (SELECT priority FROM fleet.ci_run WHERE id = flow.id) > own_priority
          AND (SELECT bool_and(purpose <> 'shard' AND NOT EXISTS (
                          SELECT FROM fleet.queue
                          WHERE queue.job_id = task.job_id
                            AND (declined_by IS NOT NULL OR leased_at < now() - interval '2 s')
                          OFFSET 0))
               FROM fleet.task WHERE flow_id = flow.id));
END $$;
