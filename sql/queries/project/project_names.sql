-- Gives the names from which to suggest the project that a mistyped name meant.
SELECT name FROM project ORDER BY name LIMIT 10000
