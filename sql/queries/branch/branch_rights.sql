-- What project $1 grants to token $2.
SELECT token.name::text AS token, project.name AS project, role,
       revoked_at IS NOT NULL AS is_revoked, cardinality(bots) > 0 AS lists_any_bot,
       token.id = ANY (token_ids) OR token.name::text COLLATE "default" = ANY (bots) AS is_listed
FROM project, token WHERE project.id = $1::bigint AND token.id = $2::bigint
