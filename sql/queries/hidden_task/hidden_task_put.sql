-- Adds the task named $1 for token $7. A task of that name that is still there has the same tests,
-- and only gets the new limit of $6 attempts.
INSERT INTO hidden_task (name, diff, files, must_pass, keep_passing, attempts, added_by)
VALUES ($1::text, $2::bytea, $3::bytea, $4::text[], $5::text[], $6::bigint, $7::bigint)
ON CONFLICT (name) WHERE removed_at IS NULL DO UPDATE SET attempts = excluded.attempts
