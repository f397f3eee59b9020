-- What is known of the files that source $1 needs. $2 is the caller's token if that is a bot's.
SELECT id, CASE WHEN inspected THEN 'finished'
                WHEN inspect_job_id IS NULL THEN 'failed' ELSE 'running' END AS state,
       coalesce(declared_files, '{}') AS files, coalesce(outside_imports, '{}') AS imports,
       inspect_job_id AS _job_id
FROM source WHERE id = $1::bigint AND has_sent($2::bigint, id) IS NOT false
