-- Promotion $1 has begun to wait, or has ended. Its terms are fixed the first time.
UPDATE promotion
SET refused = $2::bigint <> 0, has_verified = $3::bigint <> 0, summary = coalesce($4::text, summary),
    terms = coalesce(terms, (SELECT present_terms FROM promotion_detail WHERE id = $1::bigint)
                            || jsonb_build_object('scrutiny',
                                                  coalesce(settings ->> 'scrutiny', 'tests')))
WHERE id = $1::bigint
