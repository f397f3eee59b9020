-- Those of the sources $1 that jobs wait for, or with $2 all that are not inspected. The lock orders
-- this transaction and the one that records their inspection, so that one of the two sees the
-- other's rows and admits the jobs.
SELECT id, content, files, inspect_job_id FROM source
WHERE id = ANY ($1::bigint[]) AND NOT inspected
  AND ($2::bigint <> 0 OR EXISTS (SELECT FROM queue WHERE awaits_source = source.id))
ORDER BY id FOR NO KEY UPDATE
