-- Queues jobs of token $1 that need the labels $2 and have $3 attempts, and returns their ids in
-- order. A job of a reflex waits for its admission. Its turn follows that of the job before it, so
-- that a long list interleaves with the token's other work. A job in a repository takes the next
-- turn, and an inspection goes ahead of both, since other jobs wait for it.
WITH item AS MATERIALIZED (
    SELECT nextval('job_id') AS id, given.*
    FROM unnest($4::text[], $5::bigint[], $6::bigint[], $7::bytea[], $8::bytea[], $9::text[],
                $10::bytea[], $11::text[], $12::bytea[], $13::bytea[], $14::text[], $15::bigint[],
                $16::bigint[], $17::bigint[], $18::bigint[], $19::bigint[], $20::text[],
                $21::text[]) WITH ORDINALITY
        AS given(kind, reflex_id, source_id, tarball, files, environment, environment_files,
                 requires, variables, inputs, audience, asked_timeout_ms, asked_memory_mb,
                 timeout_ms, memory_mb, processes_max, setup, hosts, place)
), added AS (
    INSERT INTO job (id, token_id, kind, reflex_id, source_id, tarball, files, environment,
                     environment_files, requires, inputs, audience, timeout_ms, memory_mb,
                     processes_max, setup, hosts)
    SELECT id, $1::bigint, kind, reflex_id, source_id, tarball, files, environment,
           environment_files, nullif(requires, ''), inputs, string_to_array(audience, ' '),
           asked_timeout_ms, asked_memory_mb, processes_max, setup, hosts
    FROM item
), queued AS (
    INSERT INTO queue (job_id, token_id, turn, trust, awaits_source, attempts_max, needs, timeout_ms,
                       memory_mb, variables)
    SELECT id, $1::bigint,
           (SELECT turn FROM token WHERE id = $1::bigint)
               + CASE WHEN source_id IS NOT NULL THEN place WHEN kind = 'inspect' THEN 0 ELSE 1 END,
           coalesce((SELECT trust FROM reflex WHERE id = reflex_id), 0), source_id, $3::bigint,
           string_to_array($2::text, ' '), timeout_ms, memory_mb, variables
    FROM item
)
SELECT id FROM item ORDER BY place
