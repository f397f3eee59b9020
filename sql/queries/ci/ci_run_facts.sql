-- `outranks` says that jobs of other runs may be giving way to this one, as gives_way() decides.
SELECT project, names_project, array_to_json(nullif(command, '{}'))::text AS command, tarball,
       is_surveyed, array_to_json(requirements)::text AS requirements, packages, variables, shards,
       timeout_ms, memory_mb, is_untrusted, may_install, array_to_json(matrix)::text AS matrix,
       EXISTS (SELECT FROM flow
               WHERE finished_at IS NULL AND type = 'ci' AND token_id = $2::bigint
                 AND (SELECT priority FROM ci_run WHERE id = flow.id) < own.priority) AS outranks
FROM ci_run AS own WHERE id = $1::bigint
