-- A flow that comes to wait again needs a new decision. The audit record keeps the earlier one.
UPDATE flow
SET state = $2::text,
    finished_at = CASE WHEN $2::text NOT IN ('running', 'awaiting_approval')
                       THEN clock_timestamp() END,
    decision = CASE WHEN $2::text <> 'awaiting_approval' THEN decision END,
    decided_by = CASE WHEN $2::text <> 'awaiting_approval' THEN decided_by END,
    reason = CASE WHEN $2::text <> 'awaiting_approval' THEN reason END,
    awaited_project_id = CASE WHEN $2::text = 'running' THEN awaited_project_id END
WHERE id = $1::bigint
