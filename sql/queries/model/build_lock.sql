SELECT build.id, token_id, reflex_id, goal, tries_max,
       (SELECT name FROM reflex WHERE id = reflex_id) AS reflex,
       (SELECT name FROM token WHERE id = token_id) AS requested_by
FROM build WHERE id = $1::bigint AND finished_at IS NULL FOR UPDATE
