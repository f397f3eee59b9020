-- The version of service $1 with the files $4, to replace $2: that one itself if they are the same,
-- or one that has been tried in its place, or a new one. $5 is its label, or else it is counted.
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
