-- Adds the resident that request $1 of token $2 makes, on worker $3. A box has a template $6,
-- metadata $7 and $8 seconds to live. A service has its id $9 and a version $10.
INSERT INTO resident (request_key, token_id, worker_id, needs, memory_mb, template_id, template,
                      metadata, timeout_at, service_id, version_id)
VALUES ($1::bytea, $2::bigint, $3::bigint, $4::text[], $5::bigint, $6::text::uuid,
        (SELECT name FROM template WHERE id = $6::text::uuid), $7::text,
        now() + $8::bigint * interval '1 s', $9::bigint, $10::bigint)
