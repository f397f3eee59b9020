-- Gives the commit $2 and its tarball $3 to those of the flows $1 that still wait for the tip.
WITH served AS (
    UPDATE flow SET awaited_project_id = NULL
    WHERE id = ANY ($1::bigint[]) AND awaited_project_id IS NOT NULL AND finished_at IS NULL
    RETURNING id
), patches AS (
    UPDATE patch SET base_commit = $2::text, tarball = $3::bytea
    WHERE id = ANY (ARRAY(SELECT id FROM served))
)
UPDATE ci_run SET base_commit = $2::text, tarball = $3::bytea
WHERE id = ANY (ARRAY(SELECT id FROM served))
