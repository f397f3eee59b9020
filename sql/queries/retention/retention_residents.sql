-- The logs of the boxes and services that ended over $1 days ago, and all of those over $2.
WITH logs AS (
    DELETE FROM resident_log USING resident
    WHERE id = resident_id AND ended_at < now() - $1::float8 * interval '1 day'
      AND (ended_at < now() - $2::float8 * interval '1 day') IS NOT TRUE
)
DELETE FROM resident WHERE ended_at < now() - $2::float8 * interval '1 day'
  AND NOT EXISTS (SELECT FROM service WHERE resident_id = resident.id)
