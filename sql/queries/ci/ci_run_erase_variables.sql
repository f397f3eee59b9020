UPDATE ci_run SET variables = NULL WHERE id = $1::bigint
