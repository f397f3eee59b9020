UPDATE promotion
SET state = $2::text, refused = $3::bigint <> 0, summary = coalesce($4::text, summary),
    terms = coalesce(terms, (SELECT present_terms FROM promotion_detail WHERE id = $1::bigint)),
    finished_at = CASE WHEN $2::text <> 'awaiting_approval' THEN clock_timestamp() END
WHERE id = $1::bigint
