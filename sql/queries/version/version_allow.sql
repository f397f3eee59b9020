-- Allows version $1 what its source asks for: the network or its hosts, and the model.
UPDATE version
SET allowed_at = coalesce(allowed_at,
                          CASE WHEN wants_network OR hosts IS NOT NULL THEN clock_timestamp() END),
    model_allowed_at = coalesce(model_allowed_at, CASE WHEN uses_model THEN clock_timestamp() END)
FROM source
WHERE version.id = $1::bigint AND source.id = version.source_id
  AND (((wants_network OR hosts IS NOT NULL) AND allowed_at IS NULL)
       OR (uses_model AND model_allowed_at IS NULL))
RETURNING version.id
