-- Marks the silent workers as gone, and lists them. A worker is gone once some broker has listened
-- for a whole lease without hearing it. So an outage of the brokers or of the database expires
-- nothing.
WITH silent AS (
    SELECT id FROM worker
    WHERE present AND EXISTS (
        SELECT FROM broker
        WHERE broker.seen_at - greatest(broker.listening_since, worker.seen_at) > worker.lease
          AND broker.seen_at <= clock_timestamp()) -- A promoted standby's clock may be behind.
    FOR UPDATE SKIP LOCKED
)
UPDATE worker SET present = false FROM silent WHERE worker.id = silent.id
RETURNING worker.id, worker.name
