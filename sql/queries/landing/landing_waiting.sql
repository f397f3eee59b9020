-- The open landing that waits for the verdict of patch $1, which may be a retest.
SELECT id FROM landing
WHERE patch_id = (SELECT coalesce(retest_of, id) FROM patch WHERE id = $1::bigint)
  AND stage = 'judging' AND coalesce(judged_id, patch_id) = $1::bigint
  AND (SELECT finished_at IS NULL FROM flow WHERE id = landing.id)
