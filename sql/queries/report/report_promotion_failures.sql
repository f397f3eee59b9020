SELECT coalesce(failed.name, 'before any stage') AS stage, count(*) AS promotions,
       count(DISTINCT reflex_id) AS reflexes, max(promotion.id) AS latest,
       (array_agg(reflex.name::text ORDER BY promotion.id DESC))[1] AS latest_reflex,
       (array_agg(left(failed.detail, 500) ORDER BY promotion.id DESC))[1] AS latest_cause
FROM promotion JOIN flow USING (id) JOIN reflex ON reflex.id = reflex_id
LEFT JOIN LATERAL (SELECT name, detail FROM verdict
                   WHERE flow_id = promotion.id AND verdict = 'failed' AND NOT is_waived
                   ORDER BY place LIMIT 1) AS failed ON true
WHERE state = 'failed' AND finished_at >= $1::timestamptz
GROUP BY 1 ORDER BY promotions DESC, 1 LIMIT $2::bigint
