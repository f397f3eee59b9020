-- Landing $1 has failed on the tip. It is known to work where it was judged, and a revert is known
-- to work on the commit that it undoes.
UPDATE landing
SET good = coalesce((SELECT commit FROM landing AS undone WHERE undone.id = landing.reverts_id),
                    (SELECT base_commit FROM patch WHERE patch.id = judged_id)),
    bad = parent, failure_on_branch = failure
WHERE id = $1::bigint
RETURNING failure ->> 'cause' AS cause
