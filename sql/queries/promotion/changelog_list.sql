-- A page of $2 entries, after the promotion with id $1.
SELECT promotion_id AS id, reflex, promoted_on, version, summary, author, model_summary
FROM report.changelog WHERE promotion_id > $1::bigint ORDER BY promotion_id LIMIT $2::bigint
