-- A page of $2 requests that wait for a person, oldest first, after the one with id $1.
SELECT id, kind, reflex, version, requested_by, requested_at, digest, inputs
FROM (SELECT id, 'promotion' AS kind, reflex, version, requested_by, requested_at, digest,
             NULL::bytea AS inputs, void
      FROM promotion_detail WHERE finished_at IS NULL AND state = 'awaiting_approval'
      UNION ALL
      SELECT id, 'run', reflex, version, requested_by, requested_at, digest, inputs, void
      FROM waiting_run) AS request
WHERE id > $1::bigint AND void IS NULL ORDER BY id LIMIT $2::bigint
