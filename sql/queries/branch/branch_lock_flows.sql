-- Locks the open landings of the project named $1, their patches and retests, and the flows that
-- wait for its tip.
WITH own AS (SELECT id FROM project WHERE name = $1::text)
SELECT FROM flow
WHERE id = ANY (ARRAY(
    SELECT unnest(ARRAY[landing.id, patch_id, judged_id]) FROM flow JOIN landing USING (id)
    WHERE finished_at IS NULL AND project_id = (SELECT id FROM own)
    UNION
    SELECT id FROM flow WHERE awaited_project_id = (SELECT id FROM own) AND finished_at IS NULL))
ORDER BY type = 'landing', id FOR NO KEY UPDATE
