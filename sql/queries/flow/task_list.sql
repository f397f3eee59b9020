-- The tasks of flow $1, whose jobs have all ended. A labelled task comes with the first $2 bytes of
-- its inputs. The answer of a run comes only while it is still to be compared.
SELECT task.job_id, kind, check_name, purpose, round, label, retries, is_cached, is_judged,
       coalesce(outcome, 'lost') AS outcome, error_type,
       CASE WHEN outcome IS NULL THEN 'retention has removed it' ELSE error_message END
           AS error_message,
       array_to_string(warnings, E'\n') AS warnings,
       CASE WHEN wall_us IS NOT NULL THEN array_to_string(
           runtime_of((SELECT python FROM worker WHERE id = worker_id), pinned), ' ')
       END AS runtime,
       wall_us - coalesce(core_wait_us, 0) AS wall_us, memory_peak_bytes, job.inputs, result.files,
       CASE WHEN label IS NOT NULL THEN substr(payload_bytes(job.inputs), 1, $2::bigint::int) END
           AS inputs_head,
       expected,
       CASE WHEN kind NOT IN ('trial', 'sealed_trial') THEN output
            WHEN (expected IS NOT NULL OR kind = 'sealed_trial') AND NOT is_judged
            THEN answer_of(task.job_id) END AS output
FROM task
LEFT JOIN job ON job.id = task.job_id
LEFT JOIN result ON result.job_id = task.job_id
CROSS JOIN LATERAL (SELECT EXISTS (SELECT FROM verdict
                                   WHERE flow_id = task.flow_id AND name = check_name) OFFSET 0)
    AS judged(is_judged)
WHERE flow_id = $1::bigint ORDER BY task.job_id
