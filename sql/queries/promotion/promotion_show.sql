-- Given a token $2, there is a row only for a promotion under one of its names.
SELECT id, reflex, version, state, refused, classification, requested_by, decided_by, decision,
       reason, cardinality(skips) > 0 AS forced, summary, digest, terms::text,
       source_hash AS source_sha256,
       (SELECT label FROM version
        WHERE id = (SELECT serving_id FROM reflex WHERE id = promotion_detail.reflex_id)) AS serving
FROM promotion_detail WHERE id = $1::bigint
  AND EXISTS (SELECT FROM reflex WHERE id = promotion_detail.reflex_id
                                   AND created_by = coalesce($2::bigint, created_by))
