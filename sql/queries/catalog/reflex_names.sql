-- Lists the reflexes that have a version, to suggest one for a mistyped name.
SELECT name FROM reflex WHERE EXISTS (SELECT FROM version WHERE reflex_id = reflex.id) ORDER BY name
