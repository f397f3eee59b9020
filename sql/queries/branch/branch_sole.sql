-- The projects that have a URL. Two are enough to tell that there is more than one.
SELECT name FROM project WHERE url IS NOT NULL ORDER BY name LIMIT 2
