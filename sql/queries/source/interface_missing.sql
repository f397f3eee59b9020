-- Locks up to $1 sources that an earlier release has inspected, and that have no schema. Those that
-- were promoted come first. A source is tried again after $2 seconds, since its job may have gone to
-- a worker of that release. The jobs belong to an admin, so that they fill no bot's queue.
SELECT id, content, files, reread_job_id,
       (SELECT id FROM token WHERE role = 'admin' ORDER BY revoked_at IS NOT NULL, id LIMIT 1)
           AS token_id
FROM source
WHERE inspected AND refusal IS NULL AND input_schema IS NULL
  AND (reread_at IS NULL OR reread_at < now() - $2::bigint * interval '1 second')
  AND NOT EXISTS (SELECT FROM queue WHERE job_id = reread_job_id)
ORDER BY id IN (SELECT source_id FROM version WHERE promoted_at IS NOT NULL) DESC, id DESC
LIMIT $1::bigint FOR NO KEY UPDATE OF source SKIP LOCKED
