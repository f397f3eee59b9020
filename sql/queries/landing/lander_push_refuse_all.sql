-- The pushes of project $1 in the place of the commit $2 count as refused.
UPDATE landing_push SET is_refused = true
WHERE replaces = $2::text AND NOT is_refused
  AND (SELECT project_id FROM landing WHERE id = landing_id) = $1::bigint
