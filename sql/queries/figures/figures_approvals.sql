SELECT 'promotion' AS kind, count(*) AS requests FROM promotion
WHERE finished_at IS NULL AND state = 'awaiting_approval'
UNION ALL SELECT 'patch', count(*) FROM patch
          WHERE finished_at IS NULL AND verdict = 'awaiting_approval'
UNION ALL SELECT 'run', count(*) FROM queue WHERE awaits_approval
