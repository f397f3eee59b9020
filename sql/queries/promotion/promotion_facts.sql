-- All that a step of promotion $1 goes by, besides its tasks and verdicts.
SELECT detail.id, detail.reflex_id, detail.source_id, version_id, reflex, detail.version,
       detail.requested_by, requester_role, detail.refused, detail.skips, promotion.force_reason,
       detail.classification, void, promotion.tests, promotion.environment,
       promotion.environment_files, source.content, version.own_class,
       source.declared_version, source.dangerous,
       source.wants_network, source.uses_model, source.timeout_ms, source.memory_mb,
       coalesce(promotion.summary, source.summary) AS summary,
       (promotion.settings -> 'THREAT_INTENSITY')::bigint AS threat_intensity,
       (promotion.settings -> 'SECURITY_LEVEL')::bigint AS security_level,
       (promotion.settings -> 'seed')::bigint AS seed, promotion.settings::text,
       version.allowed_at IS NOT NULL AS network_allowed, source.hosts,
       declared_grants(source.id) AS grants, serving.classification AS serving_class,
       CASE WHEN serving.state = 'verified' THEN declared_grants(serving.source_id) END
           AS serving_grants,
       'admin-only' IN (source.classification, detail.classification, serving.classification)
           AS admin_only,
       -- It would be trusted, and the last word on this reflex's class was an approver's `restricted`.
       detail.classification = 'trusted' AND (
           SELECT terms ->> 'class' = 'restricted' AND given_class IS NOT NULL
           FROM promotion AS earlier
           WHERE earlier.reflex_id = detail.reflex_id AND earlier.has_verified
             AND (given_class IS NOT NULL OR terms ->> 'class' <> 'restricted')
           ORDER BY earlier.id DESC LIMIT 1) AS loosens_class,
       (promotion.settings -> 'replay')::bigint AS replay, serving.id AS serving_id,
       serving.source_id AS serving_source_id,
       (SELECT content FROM source WHERE id = serving.source_id) AS serving_content,
       source.uses_memory, source.files,
       (SELECT files FROM source WHERE id = serving.source_id) AS serving_files,
       CASE WHEN serving.state = 'verified' THEN serving.label END AS serving
FROM promotion_detail AS detail
JOIN promotion ON promotion.id = detail.id
JOIN source ON source.id = detail.source_id
LEFT JOIN version ON version.id = detail.version_id
LEFT JOIN version AS serving
    ON serving.id = (SELECT serving_id FROM reflex WHERE id = detail.reflex_id)
WHERE detail.id = $1::bigint
