-- The other open requests for the same change as landing $1.
SELECT other.id
FROM landing JOIN landing AS other USING (patch_id) JOIN flow ON flow.id = other.id
WHERE landing.id = $1::bigint AND other.id <> landing.id AND flow.finished_at IS NULL
  AND (other.reverts_id IS NULL) = (landing.reverts_id IS NULL)
ORDER BY other.id
