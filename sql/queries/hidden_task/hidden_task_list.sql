-- Gives $2 tasks whose names follow $1. If a name $3 is given, it gives only that task.
SELECT name, form, named_tests, attempts, patches, passed, added_by, added_at
FROM hidden_task_detail
WHERE removed_at IS NULL AND name > coalesce($1::text, '') AND name = coalesce($3::text, name)
ORDER BY name LIMIT $2::bigint
