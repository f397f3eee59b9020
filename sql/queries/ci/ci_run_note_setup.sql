UPDATE ci_run SET setup_cached = $2::bigint <> 0, setup_seconds = $3::float8 WHERE id = $1::bigint
