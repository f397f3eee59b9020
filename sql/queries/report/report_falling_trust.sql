-- From the highest score in the period, counting the one that it began with.
SELECT name AS reflex, trust, peak, peak - trust AS fall, failures, last_failure_at
FROM (SELECT reflex_id, min(number) AS first, max(score) AS highest,
             count(*) FILTER (WHERE delta < 0) AS failures,
             max(recorded_at) FILTER (WHERE delta < 0) AS last_failure_at
      FROM trust_event WHERE recorded_at >= $1::timestamptz GROUP BY reflex_id) AS period
JOIN reflex ON reflex.id = reflex_id
CROSS JOIN LATERAL (
    SELECT greatest(highest, (SELECT score FROM trust_event
                              WHERE reflex_id = reflex.id AND number = first - 1)) AS peak) AS top
WHERE peak > trust
ORDER BY fall DESC, last_failure_at DESC LIMIT $2::bigint
