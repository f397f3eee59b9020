-- Gives the version of service $1 that has the files $4 and is to replace version $2. That is $2
-- itself if the files are the same, or a version that has been tried in its place before, or else a
-- new one. A new version has the plan $3, and the label $5 or else the next number.
WITH known AS (
    SELECT id FROM service_version
    WHERE service_id = $1::bigint AND files = $4::text
      AND (id = $2::bigint OR (NOT is_proven AND previous_id IS NOT DISTINCT FROM $2::bigint))
    ORDER BY id LIMIT 1
), added AS (
    INSERT INTO service_version (service_id, previous_id, plan, files, label)
    SELECT $1::bigint, $2::bigint, $3::text, $4::text,
           coalesce($5::text, (SELECT count(*) + 1 FROM service_version
                               WHERE service_id = $1::bigint AND is_proven)::text)
    WHERE NOT EXISTS (SELECT FROM known) RETURNING id
)
TABLE known UNION ALL TABLE added
