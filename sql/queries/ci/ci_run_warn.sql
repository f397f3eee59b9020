-- Adds the lines of $2 to the warnings of CI run $1, but for those that it has.
UPDATE ci_run
SET warnings = warnings || ARRAY(
    SELECT line FROM string_to_table($2::text, E'\n') WITH ORDINALITY AS given(line, place)
    WHERE line <> ALL (coalesce(warnings, '{}')) GROUP BY line ORDER BY min(place))
WHERE id = $1::bigint
