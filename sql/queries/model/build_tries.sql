-- A build has a try for each question that it has asked.
SELECT number, (SELECT job_id FROM task WHERE flow_id = id AND round = number) AS job,
       (SELECT verdict.detail FROM verdict
        WHERE flow_id = id AND place = number AND verdict = 'failed') AS problem
FROM build_detail, generate_series(1, tries) AS number
WHERE id = $1::bigint ORDER BY number
