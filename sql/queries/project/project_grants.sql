-- Tells what the project named $1 grants to token $2, of the secrets $3 and the hosts $4. A host
-- that is listed without a port is granted with any.
SELECT may_use_project($2::bigint, token_ids) AS may_use, $2::bigint = ANY (token_ids) AS is_listed,
       token_name($2::bigint) AS token,
       ARRAY(SELECT id FROM secret WHERE project_id = project.id AND name = ANY ($3::text[]))
           AS secret_ids,
       (SELECT min(wanted) FROM unnest($3::text[]) AS wanted
        WHERE NOT EXISTS (SELECT FROM secret WHERE project_id = project.id AND name = wanted))
           AS missing_secret,
       (SELECT string_agg(wanted, ',') FROM unnest($4::text[]) AS wanted
        WHERE NOT hosts && ARRAY[lower(wanted COLLATE "C"),
                                 split_part(lower(wanted COLLATE "C"), ':', 1)] COLLATE "default")
           AS missing_hosts,
       (SELECT string_agg(host || ',', '') FROM unnest(hosts) AS host) AS listed_hosts
FROM project WHERE name = $1::text
