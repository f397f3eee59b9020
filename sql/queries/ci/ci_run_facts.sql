SELECT array_to_json(command)::text AS command, tarball, is_surveyed,
       array_to_json(requirements)::text AS requirements, packages, variables, shards, timeout_ms,
       memory_mb
FROM ci_run WHERE id = $1::bigint
