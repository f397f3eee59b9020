-- Compares the residents $2 that worker $1 holds with the database. It lists those that the worker
-- should end (`is_held`), and those that it should hold and does not. A new resident is left out of
-- the second kind, since it may still be on its way to the worker.
SELECT id, true AS is_held FROM unnest($2::bigint[]) AS held(id)
WHERE NOT EXISTS (SELECT FROM resident_detail AS own
                  WHERE own.id = held.id AND worker_id + 0 = $1::bigint AND is_live OFFSET 0)
UNION ALL
SELECT id, false FROM resident
WHERE worker_id = $1::bigint AND ended_at IS NULL AND id <> ALL ($2::bigint[])
  AND started_at < now() - interval '2 minutes'
