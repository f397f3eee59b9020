-- Build $1, with the model's latest answer and the version of its latest draft.
SELECT goal, tries_max, tries, answer, left_out, token_name(token_id) AS requested_by,
       (SELECT name FROM reflex WHERE id = reflex_id) AS reflex,
       (SELECT id FROM version WHERE reflex_id = build.reflex_id
                                 AND source_id = source_ids[cardinality(source_ids)]) AS version_id
FROM build_detail AS build
LEFT JOIN LATERAL (SELECT answer, left_out FROM question
                   WHERE subject_id = build.id AND purpose = 'build' ORDER BY id DESC LIMIT 1)
    AS latest ON true
WHERE build.id = $1::bigint
