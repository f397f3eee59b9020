-- A page of $2, newest first, after the one with id $1; given a token $3, only its own. With $4, the
-- live ones, and else those that have ended.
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
