-- The survey of CI run $1 has found the hash $2, and has a warning on each line of $3.
UPDATE ci_run SET tree = $2::text, warnings = string_to_array($3::text, E'\n') WHERE id = $1::bigint
