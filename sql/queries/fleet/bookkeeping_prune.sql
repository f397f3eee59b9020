-- Removes the rows that only served a request or a process that is long over. Two days is safe,
-- since no client resends for longer than one (the most that REFLEX_PATIENCE_S allows).
WITH brokers AS (DELETE FROM broker WHERE seen_at < now() - interval '2 days'),
     cached AS (DELETE FROM cached_job WHERE made_at < now() - interval '2 days'),
     sessions AS (DELETE FROM session WHERE expires_at < now()),
     untried AS (DELETE FROM service_version
                 WHERE NOT is_proven AND created_at < now() - interval '2 days'
                   AND NOT EXISTS (SELECT FROM resident WHERE version_id = service_version.id)),
     listed AS (DELETE FROM job_chunk_cache AS cache
                WHERE NOT EXISTS (SELECT FROM queue WHERE queue.job_id = cache.job_id))
DELETE FROM request WHERE made_at < now() - interval '2 days'
