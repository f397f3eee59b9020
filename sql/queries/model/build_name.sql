-- Takes the first free name of $2, $2_2, $2_3, ... for token $1; with $3, only the first. That one
-- may also be a name under which nothing but this token's builds has been, none of them running.
WITH free AS (
    SELECT name FROM generate_series(1, CASE WHEN $3::bigint <> 0 THEN 1 ELSE 1000 END) AS number,
         LATERAL (SELECT $2::text || CASE WHEN number > 1 THEN '_' || number ELSE '' END AS name)
             AS candidate
    WHERE NOT EXISTS (SELECT FROM reflex WHERE reflex.name = candidate.name)
    ORDER BY number LIMIT 1
), added AS (
    INSERT INTO reflex (name, created_by) SELECT name, $1::bigint FROM free RETURNING id, name
)
SELECT id, name FROM added
UNION ALL
SELECT id, name FROM reflex
WHERE $3::bigint <> 0 AND name = $2::text AND created_by = $1::bigint AND serving_id IS NULL
  AND NOT EXISTS (SELECT FROM build_detail WHERE reflex_id = reflex.id AND finished_at IS NULL)
  AND NOT EXISTS (
      SELECT FROM version WHERE reflex_id = reflex.id AND NOT EXISTS (
          SELECT FROM build WHERE reflex_id = reflex.id AND version.source_id = ANY (source_ids)))
