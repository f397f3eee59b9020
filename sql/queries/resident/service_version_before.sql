-- Gives the version of a service to roll back to from version $1. Without a label $2, that is the
-- version which $1 replaced. With a label, it is the latest other version that has the label, or
-- else $1 itself if that has it.
SELECT other.id FROM service_version AS this JOIN service_version AS other USING (service_id)
WHERE this.id = $1::bigint AND other.is_proven
  AND CASE WHEN $2::text IS NULL THEN other.id = this.previous_id
           ELSE ltrim(other.label, 'v') = ltrim($2::text, 'v') END
ORDER BY other.id = this.id, other.id DESC LIMIT 1
