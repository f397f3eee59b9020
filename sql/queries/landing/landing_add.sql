-- Adds landing $1 of patch $3 to project $2, for token $4. With $5, it reverts that landing for the
-- reason $6, and needs neither a verdict nor files.
INSERT INTO landing (id, project_id, project, patch_id, requested_by, reverts_id, revert_reason,
                     stage, place, judged_id)
VALUES ($1::bigint, $2::bigint, (SELECT name FROM project WHERE id = $2::bigint), $3::bigint,
        $4::bigint, $5::bigint, $6::text,
        CASE WHEN $5::bigint IS NULL THEN 'judging' ELSE 'ready' END,
        CASE WHEN $5::bigint IS NOT NULL THEN nextval('landing_place') END,
        (SELECT judged_id FROM landing WHERE id = $5::bigint))
