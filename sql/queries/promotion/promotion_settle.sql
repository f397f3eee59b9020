-- Promotion $1 has begun to wait, or has ended. Its terms are fixed the first time. A version that
-- names its hosts is granted those in place of the network.
UPDATE promotion
SET refused = $2::bigint <> 0, has_verified = $3::bigint <> 0, summary = coalesce($4::text, summary),
    terms = coalesce(terms, (
        SELECT present_terms || jsonb_build_object(
                   'scrutiny', coalesce(detail.settings ->> 'scrutiny', 'tests'),
                   'grants', ((present_terms -> 'grants')
                              - CASE WHEN hosts IS NULL THEN '' ELSE 'network' END)
                             || to_jsonb(prefixed('host:', hosts) || prefixed('secret:', secrets)))
        FROM promotion_detail AS detail JOIN source ON source.id = detail.source_id
        WHERE detail.id = $1::bigint))
WHERE id = $1::bigint
