-- Gives what the model is told of resident $1: its figures, its latest $2 samples, and the end of
-- its log.
SELECT json_build_object(
           'service', service, 'status', status, 'detail', detail, 'version', version,
           'calls', calls, 'errors', errors, 'restarts', restarts, 'memory_bytes', memory_bytes,
           'samples', (SELECT json_agg(latest ORDER BY at) FROM (
                           SELECT at, memory_bytes, calls, errors, restarts FROM resident_sample
                           WHERE resident_id = $1::bigint ORDER BY number DESC
                           LIMIT $2::bigint) AS latest))::text AS figures,
       (SELECT right(string_agg(text, '' ORDER BY sequence), 4000)
        FROM (SELECT * FROM resident_log WHERE resident_id = $1::bigint
              ORDER BY sequence DESC LIMIT 20) AS latest) AS log
FROM resident_detail WHERE id = $1::bigint
