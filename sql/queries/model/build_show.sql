-- Build $1 for the reader $2, with the files of its latest draft.
SELECT build.id, reflex.name AS reflex, version.label AS version, build.state, goal, detail,
       version.own_class AS classification, source.content AS source, tests,
       coalesce(source.files, '[]') AS files, revision.*,
       (SELECT coalesce(sum(tokens), 0)::bigint FROM question
        WHERE subject_id = build.id AND purpose = 'build') AS tokens
FROM build_detail AS build
JOIN reflex ON reflex.id = build.reflex_id
CROSS JOIN LATERAL (
    SELECT (SELECT label FROM version
            WHERE reflex_id = reflex.id AND source_id = base_source_id) AS revises, run_id, warning
    FROM build AS own WHERE own.id = build.id) AS revision
LEFT JOIN source ON source.id = source_ids[cardinality(source_ids)]
LEFT JOIN version ON version.reflex_id = reflex.id AND version.source_id = source.id
WHERE build.id = $1::bigint AND may_read($2::bigint, token_id, audience)
