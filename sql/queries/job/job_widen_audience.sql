-- The bot named $2 may read job $1 from now on.
UPDATE job SET audience = audience || $2::text
WHERE id = $1::bigint AND $2::text <> '' AND $2::text <> ALL (audience)
