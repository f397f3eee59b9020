-- Has flow $1 ask the check $2 again, and the checks that it skipped with the detail $3.
DELETE FROM verdict
WHERE flow_id = $1::bigint AND (name = $2::text OR (verdict = 'skipped' AND detail = $3::text))
