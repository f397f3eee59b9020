-- The jobs $1, in order. With $2, stops before the first that is unfinished. Logs come along if
-- they have at most $3 bytes. A job that the reader $4 may not read is all null. With $5, a job that
-- waits for a person is no reason to stop.
SELECT job.id, kind, state, reflex, version, version_state, source_hash, outcome, output, files,
       error_type, error_message, traceback, warnings, wall_ms, cpu_ms, memory_peak_bytes,
       return_bytes, tokens, trust_delta, trust_score, worker, attempts, environment AS env,
       runtime, grants, verified,
       -- Only a job that was refused can be of a source that its bot has not sent.
       CASE WHEN $4::bigint IS NOT NULL AND outcome = 'refused'
            THEN has_sent($4::bigint, (SELECT id FROM source WHERE hash = source_hash))
            ELSE true END AS _sent_it,
       CASE WHEN $4::bigint IS NOT NULL AND outcome = 'refused'
            THEN (SELECT promoted_at IS NOT NULL FROM version WHERE id = version_id)
            END AS _was_promoted,
       coalesce(logged.size > $3::bigint, false) AS logs_apart,
       CASE WHEN logged.size <= $3::bigint THEN (
           SELECT string_agg(data, '' ORDER BY sequence) FROM log
           WHERE job_id = job.id AND log.attempt = job.attempt AND stream = 1) END AS stdout,
       CASE WHEN logged.size <= $3::bigint THEN (
           SELECT string_agg(data, '' ORDER BY sequence) FROM log
           WHERE job_id = job.id AND log.attempt = job.attempt AND stream = 2) END AS stderr
FROM unnest(($1::bigint[])[:coalesce((
         SELECT place - 1 FROM unnest($1::bigint[]) WITH ORDINALITY AS asked(id, place)
         WHERE $2::bigint <> 0 AND EXISTS (
             SELECT FROM queue
             WHERE job_id = asked.id AND ($5::bigint = 0 OR state <> 'awaiting_approval') OFFSET 0)
         ORDER BY place LIMIT 1), cardinality($1::bigint[]))]) WITH ORDINALITY AS wanted(id, place)
LEFT JOIN LATERAL (
    SELECT * FROM job_detail
    WHERE id = wanted.id AND kind <> 'inspect'
      AND may_read($4::bigint, token_id, audience)
    OFFSET 0) AS job ON true
CROSS JOIN LATERAL (SELECT sum(length(data)) AS size FROM log
                    WHERE job_id = job.id AND log.attempt = job.attempt) AS logged
ORDER BY place
