-- Gives version $2 of the reflex named $1, or its newest version if $2 is null. If the reflex
-- exists and has no such version, there is a row whose version's columns are null.
SELECT reflex.id AS reflex_id, reflex.serving_id, version.id, version.label, version.state,
       version.alias, source.hash, source.content, source.wants_network, version.source_id,
       reflex.name, reflex.created_by, source.uses_model, source.hosts, source.files,
       version.promoted_at IS NOT NULL AS was_promoted,
       version.classification = 'admin-only' AS admin_only,
       (SELECT classification = 'admin-only' FROM version WHERE id = reflex.serving_id)
           AS serves_admin_only
FROM reflex
LEFT JOIN LATERAL (
    SELECT * FROM version
    WHERE reflex_id = reflex.id AND ($2::text IS NULL OR $2::text IN (label, first_label))
    ORDER BY id DESC LIMIT 1) AS version ON true
LEFT JOIN source ON source.id = version.source_id
WHERE reflex.name = $1::text
