-- Stores what inspect job $1 found, and returns its sources. Those that it failed on stay
-- uninspected.
WITH found AS MATERIALIZED (
    SELECT found.* FROM result, jsonb_to_recordset(readable(payload_bytes(output))::jsonb) AS found(
        id bigint, hosts text, secrets text,
        refusal_type text, refusal text, warnings text[], entry text, preload text,
        timeout_ms bigint, memory_mb bigint, version text, classification text, summary text,
        dangerous boolean, wants_network boolean, uses_memory boolean, requires text,
        declared_files text[], outside_imports text[],
        binaries text, model text, uses_model boolean)
    WHERE result.job_id = $1::bigint AND outcome = 'ok'
)
UPDATE source
SET inspect_job_id = NULL, inspected = source.id IN (SELECT id FROM found),
    (hosts, secrets) = (SELECT hosts, secrets FROM found WHERE found.id = source.id LIMIT 1),
    (declared_files, outside_imports) = (
        SELECT declared_files, outside_imports FROM found WHERE found.id = source.id LIMIT 1),
    (refusal_type, refusal, warnings, entry, preload, timeout_ms, memory_mb, declared_version,
     classification, summary, dangerous, wants_network, uses_memory, requires, binaries, model,
     uses_model) = (
        SELECT refusal_type, refusal, warnings, entry, preload, timeout_ms, memory_mb, version,
               classification, summary, dangerous, wants_network, uses_memory, requires, binaries,
               model, uses_model
        FROM found WHERE found.id = source.id LIMIT 1)
WHERE inspect_job_id = $1::bigint
RETURNING id, content, files, inspected,
          (SELECT token_id FROM job WHERE job.id = $1::bigint) AS token_id,
          (SELECT error_message FROM result WHERE job_id = $1::bigint) AS error_message
