-- Patch $1 or its latest retest, if that was accepted on the present branch of project $2. A retest
-- may have been accepted after its landing had ended, as when an admin overruled its rejection. The
-- landing needs the verdict's tree and jobs, so retention must not have removed those, and the lock
-- keeps it from doing so now.
SELECT id FROM patch
WHERE id = ANY ($1::bigint || ARRAY(SELECT judged_id FROM landing WHERE patch_id = $1::bigint))
  AND is_on_branch AND project_id = $2::bigint
  AND remote_version = (SELECT remote_version FROM project WHERE id = $2::bigint)
  AND (SELECT state = 'passed' FROM flow WHERE id = patch.id)
  AND (SELECT count(DISTINCT job_id) FROM task WHERE flow_id = patch.id)
      = (SELECT count(*)
         FROM (SELECT FROM job WHERE id = ANY (ARRAY(SELECT job_id FROM task WHERE flow_id = patch.id))
               FOR KEY SHARE) AS kept)
ORDER BY id DESC LIMIT 1
