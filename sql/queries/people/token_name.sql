SELECT token_name($1::bigint) AS name
