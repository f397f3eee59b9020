SELECT id, type, state, token_id, labels, decision, token_name(decided_by) AS decided_by, reason,
       EXISTS (SELECT FROM due_flow WHERE id = $1::bigint) AS is_due
FROM flow WHERE id = $1::bigint
