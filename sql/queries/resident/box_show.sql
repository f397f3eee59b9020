-- Gives box $1 as the sandbox API shows it.
SELECT sandbox_id, status, template, template_id, started_at, timeout_at, ended_at, cpu_count,
       memory_mb, metadata, is_shown
FROM box_detail WHERE id = $1::bigint
