-- Tasks, which are tests that operators keep from bots. The table `task` has a flow's jobs.

-- A task's tests never change, so a patch is judged by the task as it was when the patch came. A
-- task that is replaced or removed keeps its row, for the patches that refer to it.
CREATE TABLE hidden_task (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    diff bytea, -- The payload of a patch that adds the tests.
    files bytea, -- Or the payload of a manifest of files.
    must_pass text[] NOT NULL,
    keep_passing text[] NOT NULL, -- These must pass too, unless the base also skips them.
    attempts bigint NOT NULL, -- How many patches of one bot it judges.
    added_by bigint NOT NULL REFERENCES token,
    added_at timestamptz NOT NULL DEFAULT now(),
    removed_at timestamptz,
    CONSTRAINT hidden_task_has_tests CHECK (num_nonnulls(diff, files) = 1)
);
CREATE UNIQUE INDEX hidden_task_by_name ON hidden_task (name) WHERE removed_at IS NULL;

ALTER TABLE patch ADD must_pass json,
                  ADD hidden_task_id bigint REFERENCES hidden_task,
                  ADD hidden_result json, -- Only operators may read it.
                  ADD returns_attempt boolean NOT NULL DEFAULT false;
CREATE INDEX patch_by_hidden_task ON patch (hidden_task_id, bot_id)
WHERE hidden_task_id IS NOT NULL;

-- A patch takes an attempt as it is submitted. It gives that back only if it ends without having
-- met the hidden tests, as when it does not apply, or if a fault of the fleet kept them from
-- starting, which `returns_attempt` says.
CREATE VIEW hidden_attempt AS
SELECT hidden_task_id, bot_id, patch.id AS patch_id,
       (hidden_result ->> 'passed')::boolean AS passed
FROM patch JOIN flow USING (id)
WHERE hidden_task_id IS NOT NULL AND NOT returns_attempt
  AND (finished_at IS NULL OR EXISTS (SELECT FROM task WHERE flow_id = patch.id
                                                         AND purpose = 'hidden_patched'));

CREATE VIEW hidden_task_detail AS
SELECT id, name, CASE WHEN diff IS NULL THEN 'files' ELSE 'diff' END AS form,
       (cardinality(must_pass) + cardinality(keep_passing))::bigint AS named_tests, attempts,
       patches, passed, (SELECT token.name FROM token WHERE token.id = added_by) AS added_by,
       added_at, removed_at
FROM hidden_task,
     LATERAL (SELECT count(*) AS patches, count(*) FILTER (WHERE passed) AS passed
              FROM hidden_attempt WHERE hidden_task_id = hidden_task.id) AS tried;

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
          WHERE flow.finished_at IS NULL
UNION ALL SELECT hash
          FROM hidden_task,
               LATERAL (SELECT payload_chunks(diff) UNION ALL SELECT tree_chunks(files)) AS its(hash)
          WHERE removed_at IS NULL
             OR id IN (SELECT hidden_task_id FROM patch JOIN flow USING (id)
                       WHERE flow.finished_at IS NULL);

CREATE VIEW report.tasks AS
SELECT name, attempts, patches, passed, added_by, added_at, removed_at FROM hidden_task_detail;

COMMENT ON VIEW report.tasks IS 'Each task with hidden tests. No view has the tests themselves.';
COMMENT ON COLUMN report.tasks.name IS 'The name that `reflex patch submit --task` takes.';
COMMENT ON COLUMN report.tasks.attempts IS 'How many patches each bot may submit for it.';
COMMENT ON COLUMN report.tasks.patches IS 'How many attempts all bots have used.';
COMMENT ON COLUMN report.tasks.passed IS 'How many of those patches passed its tests.';
COMMENT ON COLUMN report.tasks.added_by IS 'The token that added it.';
COMMENT ON COLUMN report.tasks.added_at IS 'When it was added.';
COMMENT ON COLUMN report.tasks.removed_at IS 'When it was removed or replaced. Null while in use.';

CREATE VIEW report.task_attempts AS
SELECT hidden_task.name AS task, bot.name::text COLLATE "default" AS bot, patch_id, passed,
       patch_verdict(flow.state) AS verdict, requested_at AS submitted_at
FROM hidden_attempt
JOIN hidden_task ON hidden_task.id = hidden_task_id
JOIN bot ON bot.id = bot_id
JOIN flow ON flow.id = patch_id;

COMMENT ON VIEW report.task_attempts IS 'Each patch that has used an attempt at a task.';
COMMENT ON COLUMN report.task_attempts.task IS 'The task''s name.';
COMMENT ON COLUMN report.task_attempts.bot IS 'The bot whose attempt it was.';
COMMENT ON COLUMN report.task_attempts.patch_id IS 'Its row in report.patches.';
COMMENT ON COLUMN report.task_attempts.passed IS
    'Whether the hidden tests passed. Null until that is known.';
COMMENT ON COLUMN report.task_attempts.verdict IS 'The patch''s verdict, by all its checks.';
COMMENT ON COLUMN report.task_attempts.submitted_at IS 'When the patch was submitted.';
