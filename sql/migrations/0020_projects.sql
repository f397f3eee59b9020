-- Projects, and what operators have granted to their tests: hosts and secrets.

CREATE TABLE project (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    url text, -- Its git repository. It holds no credentials.
    branch text,
    hosts text[] NOT NULL DEFAULT '{}', -- What its tests may reach, in lower case.
    token_ids bigint[] NOT NULL DEFAULT '{}', -- The tokens that may use its grants.
    created_by bigint NOT NULL REFERENCES token,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE secret (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES project ON DELETE CASCADE,
    name text NOT NULL,
    sealed bytea NOT NULL, -- The value, encrypted as lib/rules/project/secret.h describes.
    set_by bigint NOT NULL REFERENCES token,
    set_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (project_id, name)
);

-- The secrets that the job gets with its lease. Only the ids are here, and they go as the job ends.
ALTER TABLE queue ADD secret_ids bigint[];

-- The one rule for who may use a project's grants. An operator could list their own token, so they
-- need not.
CREATE FUNCTION may_use_project(token_id bigint, listed bigint[]) RETURNS boolean STABLE
RETURN EXISTS (SELECT FROM token WHERE id = token_id AND revoked_at IS NULL
                                   AND (role <> 'bot' OR id = ANY (listed)));

CREATE VIEW project_detail AS
SELECT id, name, url, branch, hosts,
       ARRAY(SELECT token.name FROM token WHERE token.id = ANY (token_ids) ORDER BY 1) AS tokens,
       ARRAY(SELECT secret.name FROM secret WHERE project_id = project.id ORDER BY 1) AS secrets,
       (SELECT token.name FROM token WHERE token.id = created_by) AS created_by, created_at
FROM project;

CREATE VIEW report.projects AS
SELECT name, url, branch, hosts, tokens, secrets, created_by, created_at FROM project_detail;

COMMENT ON VIEW report.projects IS 'Each project, with what operators have granted to its tests.';
COMMENT ON COLUMN report.projects.name IS 'The name that `reflex ci --project` takes.';
COMMENT ON COLUMN report.projects.url IS 'Its git repository, if an admin has named one.';
COMMENT ON COLUMN report.projects.branch IS 'The branch of that repository, if one is named.';
COMMENT ON COLUMN report.projects.hosts IS 'The hosts that its tests may reach.';
COMMENT ON COLUMN report.projects.tokens IS
    'The tokens that may use its hosts and secrets, besides those of operators and admins.';
COMMENT ON COLUMN report.projects.secrets IS 'The names of its secrets. No view has their values.';
COMMENT ON COLUMN report.projects.created_by IS 'The token that added it.';
COMMENT ON COLUMN report.projects.created_at IS 'When it was added.';
