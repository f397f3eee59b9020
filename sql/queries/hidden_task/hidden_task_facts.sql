-- Task $1, as the check of a patch needs it.
SELECT name, diff, payload_bytes(files) AS manifest, to_json(must_pass)::text AS must_pass,
       to_json(keep_passing)::text AS keep_passing
FROM hidden_task WHERE id = $1::bigint
