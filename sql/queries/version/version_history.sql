-- Lists up to $3 versions of reflex $1, oldest first, after the id $2. $4 is the caller's token if
-- that is a bot's.
SELECT version.id, reflex.name, label AS version, first_label AS first_version, version.state,
       version.id IS NOT DISTINCT FROM reflex.serving_id AS serving, version.rolled_back,
       (SELECT state FROM probation_detail WHERE version_id = version.id) AS probation,
       coalesce(version.classification, version.own_class) AS classification,
       token.name AS author, version.created_at, promoted_at, passes, failures,
       coalesce((SELECT summary FROM promotion
                 WHERE reflex_id = reflex.id AND source_id = source.id AND has_verified),
                source.summary) AS summary,
       source.hash AS source_sha256, alias_hash AS promoted_sha256,
       coalesce(source.declared_files, '{}') AS files,
       promoted_at IS NOT NULL AS _was_promoted, has_sent($4::bigint, source.id) AS _sent_it
FROM version
JOIN reflex ON reflex.id = version.reflex_id
JOIN source ON source.id = version.source_id
JOIN token ON token.id = version.created_by
WHERE version.reflex_id = $1::bigint AND version.id > $2::bigint
ORDER BY version.id LIMIT $3::bigint
