-- The patches that can take a step: none of their jobs is unfinished.
SELECT id FROM patch
WHERE finished_at IS NULL AND verdict IS NULL
  AND NOT EXISTS (SELECT FROM patch_job JOIN queue USING (job_id) WHERE patch_id = patch.id)
ORDER BY id
