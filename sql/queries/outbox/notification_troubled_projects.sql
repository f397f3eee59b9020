-- The projects whose remote has been in trouble for $1 seconds, with work waiting for it. Each is
-- given once for a spell of trouble.
UPDATE project SET told_troubled_since = troubled_since
WHERE id = ANY (ARRAY(
    SELECT id FROM project AS troubled
    WHERE troubled_since < now() - $1::bigint * interval '1 s'
      AND told_troubled_since IS DISTINCT FROM troubled_since
      AND (SELECT queue_length + waiting_patches + waiting_ci_runs FROM project_detail
           WHERE project_detail.id = troubled.id) > 0
    FOR NO KEY UPDATE SKIP LOCKED))
RETURNING name, trouble
