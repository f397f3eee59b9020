-- Project $1 is held up by $2, or by nothing if that is null.
UPDATE project
SET trouble = $2::text,
    troubled_since = CASE WHEN $2::text IS NOT NULL THEN coalesce(troubled_since, now()) END
WHERE id = $1::bigint
RETURNING name
