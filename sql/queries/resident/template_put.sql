-- Adds or replaces the template named $1, with the description $2, the packages $3 and $4 MiB.
INSERT INTO template (name, description, language, requires, memory_mb)
VALUES ($1::text, coalesce($2::text, replace($3::text, E'\n', ' '), ''), 'python', $3::text,
        $4::bigint)
ON CONFLICT (name) DO UPDATE
SET description = excluded.description, requires = excluded.requires,
    memory_mb = excluded.memory_mb, updated_at = now()
