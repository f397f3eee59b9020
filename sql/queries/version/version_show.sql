-- Gives version $1 with its reflex's trust. $2 is the caller's token if that is a bot's.
SELECT reflex.name, version.label AS version, version.state,
       coalesce(version.classification, version.own_class) AS classification, reflex.trust,
       source.summary, version.quarantine_reason, version.streak, version.passes, version.failures,
       version.created_at, source.entry, source.hash AS source_sha256,
       source.description, source.input_schema,
       coalesce(source.declared_files, '{}') AS files,
       version.allowed_at IS NOT NULL AS network_allowed,
       version.model_allowed_at IS NOT NULL AS model_allowed,
       coalesce(string_to_array(source.hosts, ' '), '{}') AS hosts,
       coalesce(string_to_array(source.secrets, ' '), '{}') AS secrets,
       missing_secrets(reflex.id, source.secrets) AS missing_secrets,
       (SELECT label FROM version WHERE id = reflex.serving_id) AS serving,
       ARRAY(SELECT label FROM (SELECT id, label FROM version WHERE reflex_id = reflex.id
                                ORDER BY id DESC LIMIT 100) AS latest ORDER BY id) AS versions,
       promoted_at IS NOT NULL AS _was_promoted, has_sent($2::bigint, source.id) AS _sent_it
FROM version
JOIN reflex ON reflex.id = version.reflex_id
JOIN source ON source.id = version.source_id
WHERE version.id = $1::bigint
