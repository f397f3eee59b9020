SELECT name FROM reflex WHERE EXISTS (SELECT FROM version WHERE reflex_id = reflex.id) ORDER BY name
