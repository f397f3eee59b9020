-- What build $1 revises, with the files and the environment of its first job. A build of a new
-- reflex has no row.
SELECT base_tests, run_id, run_error, run_test, material, source.content, source.files,
       job.files AS suite, job.environment, job.environment_files
FROM build
JOIN source ON source.id = base_source_id
LEFT JOIN job ON job.id = (SELECT job_id FROM task WHERE flow_id = build.id AND round = 0)
WHERE build.id = $1::bigint
