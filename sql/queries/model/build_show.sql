-- With the files of its latest try that had any. Given a token $2, only a build of that token.
SELECT build.id, reflex.name AS reflex, version.label AS version, build.state, goal, detail,
       version.own_class AS classification, source.content AS source, latest.tests,
       (SELECT coalesce(sum(tokens), 0)::bigint FROM question
        WHERE subject_id = build.id AND purpose = 'build') AS tokens
FROM build
JOIN reflex ON reflex.id = build.reflex_id
LEFT JOIN LATERAL (SELECT * FROM build_try WHERE build_id = build.id AND source_id IS NOT NULL
                   ORDER BY number DESC LIMIT 1) AS latest ON true
LEFT JOIN source ON source.id = latest.source_id
LEFT JOIN version ON version.reflex_id = reflex.id AND version.source_id = source.id
WHERE build.id = $1::bigint AND token_id = coalesce($2::bigint, token_id)
