-- The version that the reflex named $1 serves, if any.
SELECT version.classification FROM reflex JOIN version ON version.id = reflex.serving_id
WHERE reflex.name = $1::text
