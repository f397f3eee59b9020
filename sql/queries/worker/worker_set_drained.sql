-- Drains ($2) or resumes the present workers whose own name, host or key's name is $1.
WITH named AS MATERIALIZED (
    SELECT id, drained FROM worker
    WHERE present AND $1::text IN (name, host_of(name),
                                   (SELECT name FROM worker_key WHERE id = key_id))
    ORDER BY id FOR UPDATE
)
UPDATE worker SET drained = $2::bigint <> 0 FROM named WHERE worker.id = named.id
RETURNING worker.name, worker.drained <> named.drained AS changed
