-- Landing: a project's branch, the patches and CI runs that take their tree from it, and the queue
-- that puts accepted patches on it. docs/architecture.md says who writes what.

ALTER TABLE project
    ADD bots text[] NOT NULL DEFAULT '{}', -- The bots that may send it patches.
    -- It grows when the URL or the branch is changed, since a verdict is for one of each.
    ADD remote_version bigint NOT NULL DEFAULT 0,
    -- What the last fetch found. `tip_branch` is the remote's own choice if `branch` is null.
    ADD tip_branch text,
    ADD tip text,
    ADD tip_tarball bytea, -- The payload of the tip's files. It is null until a flow needs them.
    ADD tip_refs text, -- A hash of the tags and the branch name in that tarball, if it is known.
    ADD fetched_at timestamptz,
    -- Why the last fetch or push failed, and since when they have failed.
    ADD trouble text,
    ADD troubled_since timestamptz,
    -- New settings are tried with one fetch, whether or not any work waits for the remote. This is
    -- null once a fetch has worked with them.
    ADD remote_check text CONSTRAINT project_remote_check_known
        CHECK (remote_check IN ('due', 'failed'));

-- A row asks for a project's lander, and is that lander's claim. It is apart from `project` since
-- every step of a landing writes it.
CREATE TABLE lander (
    project_id bigint PRIMARY KEY REFERENCES project ON DELETE CASCADE,
    wakes bigint NOT NULL DEFAULT 0, -- It grows with each request, so that none is missed.
    due_at timestamptz, -- When to work on the project next. It is null if there is nothing to do.
    claim bigint NOT NULL DEFAULT 0, -- It grows with each claim, and fences off earlier holders.
    claimed_until timestamptz
);

-- The flow takes no step until this project's lander has given it a tree.
ALTER TABLE flow ADD awaited_project_id bigint REFERENCES project ON DELETE SET NULL,
                 DROP CONSTRAINT flow_type_known,
                 ADD CONSTRAINT flow_type_known
                     CHECK (type IN ('promotion', 'patch', 'build', 'ci', 'landing'));
CREATE INDEX flow_by_awaited_project ON flow (awaited_project_id)
WHERE awaited_project_id IS NOT NULL;

CREATE OR REPLACE VIEW due_flow AS
SELECT id, put_off_until FROM flow
WHERE finished_at IS NULL AND state = 'running' AND awaited_project_id IS NULL
  AND NOT EXISTS (SELECT FROM (SELECT job_id FROM task WHERE flow_id = flow.id
                               ORDER BY job_id DESC) AS latest
                  WHERE EXISTS (SELECT FROM queue WHERE queue.job_id = latest.job_id OFFSET 0))
  AND NOT EXISTS (SELECT FROM question WHERE subject_id = flow.id AND question.finished_at IS NULL
                                         AND purpose NOT IN ('explanation', 'health'));

-- A patch or a CI run that is on a project's branch has no tarball until the lander has fetched the
-- tip, which is then its `base_commit`.
ALTER TABLE patch ALTER tarball DROP NOT NULL,
                  ADD project_id bigint REFERENCES project ON DELETE SET NULL,
                  ADD remote_version bigint, -- The project's, when the patch got its base.
                  ADD is_on_branch boolean NOT NULL DEFAULT false,
                  ADD base_commit text,
                  ADD message text, -- For its commit.
                  -- It judges on the branch the diff of this patch, whose sender chose the base.
                  ADD retest_of bigint REFERENCES patch ON DELETE SET NULL;
ALTER TABLE ci_run ALTER tarball DROP NOT NULL,
                   ADD is_on_branch boolean NOT NULL DEFAULT false,
                   ADD base_commit text;

-- A request to put a patch on a project's branch, or to take it off again. Its flow's state says
-- how it has ended: `passed` means that it has landed.
CREATE TABLE landing (
    id bigint PRIMARY KEY REFERENCES flow ON DELETE CASCADE,
    project_id bigint REFERENCES project ON DELETE SET NULL,
    project text NOT NULL, -- The project's name, which outlasts the project.
    patch_id bigint NOT NULL REFERENCES patch,
    reverts_id bigint REFERENCES landing, -- For a revert, the landing that it undoes.
    revert_reason text,
    requested_by bigint NOT NULL REFERENCES token,
    -- The verdict on the branch that it rests on: the patch itself, or its retest.
    judged_id bigint REFERENCES patch,

    -- Reverts go first, and then the lowest place. It is null while the verdict waits for a person.
    place bigint,
    stage text NOT NULL CONSTRAINT landing_stage_known CHECK (stage IN (
        'judging',   -- The verdict on the branch is not in yet.
        'exporting', -- A job is reading the files that the patch changes.
        'ready',     -- It waits for the lander to make its candidate.
        'testing',   -- Its jobs are judging the candidate.
        'passed',
        'failing',   -- It conflicts with its parent, or its candidate has failed.
        'unjudged')), -- The fleet could not judge its candidate.
    files bytea, -- The payload of the manifest of what the export job saved.

    -- The candidate is the commit that would land, on top of `parent`. A conflict leaves only the
    -- parent. `diff` is the payload of the change between the two.
    parent text,
    parent_tarball bytea,
    candidate text,
    candidate_tarball bytea,
    diff bytea,
    made_at timestamptz, -- The candidate's time, so that any lander can make the same one again.
    candidates int NOT NULL DEFAULT 0, -- How many it has had.
    setbacks int NOT NULL DEFAULT 0, -- How many in a row could not be judged.

    -- What is wrong with the candidate, as {summary, tests, paths}.
    failure json,
    -- Once it has failed for good, the lander bisects the branch for the commit that it clashes
    -- with. It works on `good`, fails on `bad`, and `failure_on_branch` keeps what it failed with.
    good text,
    bad text,
    failure_on_branch json,

    -- How it has ended.
    commit text,
    -- Whether somebody has taken `commit` off the branch. It is false if the commit has come back,
    -- and null if it has never left.
    is_rewound boolean,
    reason text,
    clash_commit text,
    clash_patch_id bigint,
    flaky text[] NOT NULL DEFAULT '{}' -- The tests that failed by chance on the way.
);
CREATE INDEX landing_by_patch ON landing (patch_id, id);
CREATE INDEX landing_by_project ON landing (project_id, id);
CREATE INDEX landing_by_commit ON landing (commit) WHERE commit IS NOT NULL;
CREATE INDEX landing_ever_rewound ON landing (project_id) WHERE is_rewound IS NOT NULL;
CREATE UNIQUE INDEX landing_lands_once ON landing (patch_id, (reverts_id IS NULL))
WHERE commit IS NOT NULL;
CREATE SEQUENCE landing_place;

-- A commit that a push was about to put on the branch in the place of `replaces`. It is committed
-- before the push starts. A push may outlive its lander, so the row stays until the remote has the
-- commit, or has moved on without it.
CREATE TABLE landing_push (
    landing_id bigint REFERENCES landing ON DELETE CASCADE,
    commit text,
    replaces text NOT NULL,
    is_refused boolean NOT NULL DEFAULT false, -- The remote has answered no to the latest try.
    PRIMARY KEY (landing_id, commit)
);
