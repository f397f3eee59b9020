-- Gives the template whose name or id is $1. The stock template for JavaScript has a second name.
SELECT id::text, language, requires, memory_mb, is_stock FROM template
WHERE $1::text IN (name, id::text) OR ($1::text = 'node-base-v1' AND name = 'javascript-base-v1')
