-- Version $1, with what a sealed run of it goes without, and the environment that it was last
-- judged in.
SELECT version.reflex_id, version.source_id, label, version.classification, environment,
       environment_files,
       (missing_secrets(version.reflex_id, source.secrets))[1] AS missing_secret,
       nullif(concat_ws(', ', CASE WHEN wants_network THEN 'the network' END,
                        CASE WHEN source.hosts IS NOT NULL THEN 'its hosts' END,
                        CASE WHEN source.secrets IS NOT NULL THEN 'its secrets' END,
                        CASE WHEN uses_model THEN 'the model' END,
                        CASE WHEN uses_memory THEN 'the main memory' END), '') AS lacks
FROM version
JOIN source ON source.id = version.source_id
LEFT JOIN LATERAL (SELECT environment, environment_files FROM promotion
                   WHERE reflex_id = version.reflex_id AND source_id = version.source_id
                   ORDER BY has_verified DESC, id DESC LIMIT 1) AS judged ON true
WHERE version.id = $1::bigint
