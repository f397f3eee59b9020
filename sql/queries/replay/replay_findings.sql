-- Finding $2 of flow $1, or all of them if $2 is null.
SELECT number, check_name,
       jsonb_build_object('check', check_name, 'witness', witness)::text AS request,
       jsonb_build_object('number', number, 'check', check_name, 'path', path, 'line', line,
                          'message', message)::text AS shown,
       witness ->> 'call' AS script, witness ->> 'json' AS packed
FROM finding WHERE flow_id = $1::bigint AND number = coalesce($2::bigint, number)
ORDER BY number
