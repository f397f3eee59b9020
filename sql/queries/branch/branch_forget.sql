-- Project $1 has another remote, so nothing that was learnt of the last one holds. The claim grows,
-- so that a lander which is still talking to the last one stores nothing. The patches that wait for
-- a tip will get the new remote's.
WITH moved AS (
    UPDATE project
    SET remote_version = remote_version + 1, tip_branch = NULL, tip = NULL, tip_tarball = NULL,
        fetched_at = NULL, trouble = NULL, troubled_since = NULL, remote_check = NULL
    WHERE id = $1::bigint RETURNING remote_version
), fenced AS (
    UPDATE lander SET claim = claim + 1, claimed_until = NULL, due_at = NULL
    WHERE project_id = $1::bigint
)
UPDATE patch SET remote_version = (SELECT remote_version FROM moved)
WHERE id = ANY (ARRAY(SELECT id FROM flow WHERE awaited_project_id = $1::bigint))
  AND tarball IS NULL
