-- Gives the class of the version that the reflex named $1 serves. There is no row if it serves
-- none.
SELECT version.classification FROM reflex JOIN version ON version.id = reflex.serving_id
WHERE reflex.name = $1::text
