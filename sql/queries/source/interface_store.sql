-- Stores how the sources of inspect job $1 are called. This is all that is taken from a job which
-- reads a source again, so a newer inspector cannot refuse or change what has been verified.
WITH found AS MATERIALIZED (
    SELECT found.* FROM result, jsonb_to_recordset(readable(payload_bytes(output))::jsonb)
        AS found(id bigint, description text, input_schema text, takes_array boolean)
    WHERE result.job_id = $1::bigint AND outcome = 'ok'
)
UPDATE source
SET description = found.description, input_schema = found.input_schema,
    takes_array = coalesce(found.takes_array, false)
FROM found
WHERE source.id = found.id AND $1::bigint IN (inspect_job_id, reread_job_id)
