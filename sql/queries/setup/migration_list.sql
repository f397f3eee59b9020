-- Lists the migrations that have been applied.
SELECT name FROM migration ORDER BY name
