-- With no tarball, the patch is on the branch of project $14. There is no row if a chunk of the diff
-- is missing.
INSERT INTO patch (bot_id, id, tarball, diff, strategy, prompt, roi_before, roi_after, terms,
                   thresholds_version, policy_state, must_pass, hidden_task_id, project_id,
                   remote_version, is_on_branch, message)
SELECT $1::bigint, $2::bigint, $3::bytea, $4::bytea, $5::text, $6::text, $7::float8, $8::float8,
       $9::text::json, $10::bigint, $11::text, $12::text::json, $13::bigint, $14::bigint,
       (SELECT remote_version FROM project WHERE id = $14::bigint), $3::bytea IS NULL, $15::text
WHERE payload_bytes($4::bytea) IS NOT NULL
RETURNING id
