-- Landing $1 ends in the state $2, as the commit $3 or for the reason $4. It has clashed with the
-- commit $5 or the patch $6. There is no row if another request has landed the same change.
UPDATE landing
SET commit = $3::text, reason = $4::text, clash_commit = $5::text,
    clash_patch_id = coalesce($6::bigint, (SELECT patch_id FROM landing AS other
                                           WHERE other.commit = $5::text LIMIT 1)),
    failure = CASE WHEN $2::text = 'failed' THEN coalesce(failure_on_branch, failure) END,
    failure_on_branch = NULL,
    files = NULL, parent_tarball = NULL, candidate_tarball = NULL, diff = NULL
WHERE id = $1::bigint
  AND ($3::text IS NULL OR NOT EXISTS (
      SELECT FROM landing AS other
      WHERE other.patch_id = landing.patch_id AND other.commit IS NOT NULL
        AND (other.reverts_id IS NULL) = (landing.reverts_id IS NULL)))
RETURNING patch_id, project, reverts_id IS NOT NULL AS is_revert,
          (SELECT bot_id FROM patch WHERE patch.id = patch_id) AS bot_id
