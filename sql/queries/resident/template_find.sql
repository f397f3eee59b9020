-- By its name, its id, or the other name of the stock one for JavaScript.
SELECT id::text, language, requires, memory_mb, is_stock FROM template
WHERE $1::text IN (name, id::text) OR ($1::text = 'node-base-v1' AND name = 'javascript-base-v1')
