-- `is_stale` says that it failed, or expired unnoticed, so long ago that asking again may help.
SELECT id, finished_at IS NOT NULL AS finished, answer, left_out, expires_at < now() AS is_overdue,
       answer IS NULL AND coalesce(finished_at, expires_at) < now() - interval '30 s' AS is_stale,
       finished_at < now() - interval '30 s' AS is_old
FROM question WHERE purpose = $1::text AND subject_id = $2::bigint ORDER BY id DESC LIMIT 1
