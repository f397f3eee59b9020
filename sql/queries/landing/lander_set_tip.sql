-- The branch $3 of project $1 is at the commit $2, whose tarball is $4 if that is known. A push
-- that was to replace another commit can no longer succeed, so it is forgotten.
WITH settled AS (
    DELETE FROM landing_push
    WHERE replaces <> $2::text
      AND (SELECT project_id FROM landing WHERE id = landing_id) = $1::bigint
)
UPDATE project
SET tip = $2::text, tip_branch = $3::text, tip_tarball = $4::bytea, fetched_at = now(),
    tip_refs = CASE WHEN tip = $2::text THEN tip_refs END
WHERE id = $1::bigint
