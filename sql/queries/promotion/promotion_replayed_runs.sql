-- The runs whose inputs promotion $1 replays: the latest $2 production runs from before it was asked
-- for that have different inputs, out of twenty times as many. $3 is the version that serves, and
-- $4 the usual time limit. A caller's time limit is given only if it was longer than that version's.
SELECT id, inputs, has_passed, timeout_ms
FROM (SELECT DISTINCT ON (inputs) recent.id, inputs,
             outcome = 'ok' AND recent.source_id = source.id AS has_passed,
             CASE WHEN recent.timeout_ms > coalesce(source.timeout_ms, $4::bigint)
                  THEN recent.timeout_ms END AS timeout_ms
      FROM (SELECT job.id, inputs, source_id, timeout_ms, outcome
            FROM job JOIN result ON result.job_id = job.id
            WHERE kind = 'run' AND verified AND job.id < $1::bigint
              AND reflex_id = (SELECT reflex_id FROM promotion WHERE id = $1::bigint)
              AND finished_at < (SELECT requested_at FROM flow WHERE id = $1::bigint)
              AND outcome <> 'refused'
            ORDER BY job.id DESC LIMIT 20 * $2::bigint) AS recent
      JOIN source ON source.id = (SELECT source_id FROM version WHERE id = $3::bigint)
      ORDER BY inputs, recent.id DESC) AS latest
ORDER BY id DESC LIMIT $2::bigint
