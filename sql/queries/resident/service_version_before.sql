-- The one that $1 replaced; or, given $2, the latest other with that label, or else itself.
SELECT other.id FROM service_version AS this JOIN service_version AS other USING (service_id)
WHERE this.id = $1::bigint AND other.is_proven
  AND CASE WHEN $2::text IS NULL THEN other.id = this.previous_id
           ELSE ltrim(other.label, 'v') = ltrim($2::text, 'v') END
ORDER BY other.id = this.id, other.id DESC LIMIT 1
