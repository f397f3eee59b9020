-- Stores $3 as the secret named $2 of project $1, for token $4. A secret that is set again keeps
-- its id, so the jobs that are queued for it get the new value.
INSERT INTO secret (project_id, name, sealed, set_by)
VALUES ($1::bigint, $2::text, $3::bytea, $4::bigint)
ON CONFLICT (project_id, name) DO UPDATE
SET sealed = excluded.sealed, set_by = excluded.set_by, set_at = now()
RETURNING id, name, (SELECT name FROM project WHERE id = project_id) AS project,
          token_name(set_by) AS set_by, set_at, true AS readable
