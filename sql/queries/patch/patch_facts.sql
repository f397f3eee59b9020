SELECT bot_id, (SELECT name FROM bot WHERE id = bot_id) AS bot, tarball, diff, strategy, roi_before,
       roi_after, terms::text, policy_state, summary::text, must_pass::text, hidden_task_id,
       project_id, is_on_branch, retest_of,
       (SELECT role FROM token JOIN flow ON token.id = token_id WHERE flow.id = patch.id) AS role
FROM patch WHERE id = $1::bigint
