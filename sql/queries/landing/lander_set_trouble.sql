-- Project $1 is held up by $2, or by nothing if that is null. Without $3, an earlier trouble stays.
UPDATE project
SET trouble = CASE WHEN $3::bigint = 0 THEN coalesce(trouble, $2::text) ELSE $2::text END,
    troubled_since = CASE WHEN $2::text IS NOT NULL THEN coalesce(troubled_since, now()) END
WHERE id = $1::bigint
RETURNING name, (SELECT trouble IS NOT NULL FROM project AS earlier
                 WHERE earlier.id = $1::bigint) AS was_troubled
