-- The promotion that makes a new request needless: the one that verified source $2 of reflex $1, or
-- one on the same terms that is still under way.
SELECT promotion.id, detail.state, detail.version, detail.classification,
       detail.version_id = reflex.serving_id AS serving,
       has_verified, (SELECT audience = '{}' FROM flow WHERE id = promotion.id) AS is_for_operators,
       (SELECT state FROM version WHERE id = detail.version_id) AS version_state
FROM promotion
JOIN promotion_detail AS detail ON detail.id = promotion.id
JOIN reflex ON reflex.id = promotion.reflex_id
WHERE promotion.reflex_id = $1::bigint AND promotion.source_id = $2::bigint
  AND (has_verified
       OR (detail.finished_at IS NULL AND detail.void IS NULL AND promotion.tests = $3::bytea
           AND promotion.environment_files IS NOT DISTINCT FROM $4::bytea
           AND promotion.settings - 'seed' = $5::text::jsonb AND promotion.skips = $6::text[]
           AND promotion.summary IS NOT DISTINCT FROM $7::text
           AND promotion.given_class IS NOT DISTINCT FROM $8::text))
ORDER BY has_verified DESC LIMIT 1
