-- Of the workers that are present and have $1 as their name, their host's or their key's.
WITH named AS MATERIALIZED (
    SELECT id, drained FROM worker
    WHERE present AND $1::text IN (name, host_of(name),
                                   (SELECT name FROM worker_key WHERE id = key_id))
    ORDER BY id FOR UPDATE
)
UPDATE worker SET drained = $2::bigint <> 0 FROM named WHERE worker.id = named.id
RETURNING worker.name, worker.drained <> named.drained AS changed
