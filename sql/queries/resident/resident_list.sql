-- Lists up to $2 residents, newest first, starting below the id $1. If a token $3 is given, it
-- lists only that token's. With $4 it lists the live residents, and otherwise those that have
-- ended.
SELECT id AS number, uuid AS id, kind, service, template, version, owner, worker, status, detail,
       started_at, timeout_at, ended_at, memory_bytes, cpu_percent, calls, errors, restarts
FROM resident_detail
WHERE id IN ((SELECT id FROM resident
              WHERE $4::bigint <> 0 AND ended_at IS NULL AND token_id = coalesce($3::bigint, token_id)
                AND id < coalesce($1::bigint, 9223372036854775807) ORDER BY id DESC LIMIT $2::bigint)
             UNION ALL
             (SELECT id FROM resident
              WHERE $4::bigint = 0 AND ended_at IS NOT NULL
                AND token_id = coalesce($3::bigint, token_id)
                AND id < coalesce($1::bigint, 9223372036854775807) ORDER BY id DESC LIMIT $2::bigint))
ORDER BY number DESC
