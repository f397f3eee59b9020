-- Lists the versions of reflex $1, newest first.
SELECT version.id, source_id, label, first_label, state, quarantine_reason,
       promoted_at IS NOT NULL AS promoted,
       coalesce(own_class = 'auto-generated', false) AS auto_generated
FROM version WHERE reflex_id = $1::bigint ORDER BY version.id DESC
