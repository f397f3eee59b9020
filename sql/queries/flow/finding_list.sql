-- What the checks have found in flow $1, as users see it.
SELECT number, check_name AS "check", path, line, message, advice, test, prompt FROM finding
WHERE flow_id = $1::bigint ORDER BY number
