-- Changes project $1. A null leaves its column as it is, and an empty text clears it.
UPDATE project
SET url = nullif(coalesce($2::text, url), ''), branch = nullif(coalesce($3::text, branch), ''),
    hosts = CASE WHEN $4::text[] IS NULL THEN hosts
                 ELSE ARRAY(SELECT DISTINCT lower(host COLLATE "C")
                            FROM unnest($4::text[]) AS host ORDER BY 1) END,
    token_ids = coalesce($5::bigint[], token_ids),
    bots = CASE WHEN $6::text[] IS NULL THEN bots
                ELSE ARRAY(SELECT DISTINCT unnest($6::text[]) ORDER BY 1) END
WHERE id = $1::bigint
