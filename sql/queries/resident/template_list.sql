-- Lists up to $1 templates, skipping $2 of them. If a name $3 is given, it lists only that
-- template.
SELECT id::text, name, description, 1 AS vcpu_count, memory_mb, memory_mb / 2 AS disk_size_mb,
       CASE WHEN is_stock THEN 'public' ELSE 'private' END AS visibility, created_at, updated_at
FROM template WHERE name = coalesce($3::text, name)
ORDER BY NOT is_stock, language DESC, name LIMIT $1::bigint OFFSET $2::bigint
