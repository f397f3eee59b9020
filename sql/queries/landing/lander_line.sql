-- The open landings of project $1 that have a place, in the order that rules/landing/queue.h asks
-- for. `is_refused` is null unless the candidate has been offered in the place of the present tip.
SELECT landing.id, stage, parent, candidate, setbacks::bigint, bad IS NOT NULL AS is_bisecting,
       is_refused
FROM flow,
     LATERAL (SELECT * FROM landing WHERE landing.id = flow.id OFFSET 0) AS landing
     LEFT JOIN LATERAL (SELECT is_refused FROM landing_push
                        WHERE landing_id = landing.id AND landing_push.commit = candidate
                          AND replaces = (SELECT tip FROM project WHERE id = $1::bigint)
                        OFFSET 0) AS push ON true
WHERE flow.finished_at IS NULL AND flow.type = 'landing' AND project_id = $1::bigint
  AND place IS NOT NULL
ORDER BY is_refused IS NOT FALSE, reverts_id IS NULL, place, landing.id
