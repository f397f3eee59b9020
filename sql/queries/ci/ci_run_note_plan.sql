-- The survey of CI run $1 has found the hash $2. $3 and $4 are JSON arrays: the words of the first
-- variant's command, and the names of the variants.
UPDATE ci_run SET tree = $2::text, command = texts($3::text::json), matrix = texts($4::text::json)
WHERE id = $1::bigint
