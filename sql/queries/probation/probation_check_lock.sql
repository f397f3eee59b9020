-- Locks the reflex of check $1, so that no run, promotion or rollback comes between its reading
-- and its writing.
SELECT FROM reflex
WHERE id = (SELECT reflex_id FROM probation_check JOIN probation USING (version_id)
            WHERE probation_check.id = $1::bigint)
FOR NO KEY UPDATE
