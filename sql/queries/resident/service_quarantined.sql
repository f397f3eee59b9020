-- Names a module of resident $1 that is the source of a quarantined version of a reflex.
SELECT file.key AS path, reflex.name AS reflex, version.label AS version
FROM version JOIN source ON source.id = source_id JOIN reflex ON reflex.id = reflex_id
JOIN json_each_text((SELECT files::json FROM service_version
                     WHERE id = (SELECT version_id FROM resident WHERE id = $1::bigint))) AS file
  ON decode(file.value, 'base64') = payload_bytes(source.content)
WHERE version.state = 'quarantined' LIMIT 1
