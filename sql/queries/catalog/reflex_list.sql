-- Lists up to $2 reflexes whose names come after $1. $3 is the caller's token if that is a bot's.
SELECT name, detail.version, detail.state, detail.classification, trust, detail.passes,
       detail.failures, summary, serving, promoted_at IS NOT NULL AS _was_promoted,
       has_sent($3::bigint, source_id) AS _sent_it
FROM (SELECT * FROM reflex_detail WHERE name > coalesce($1::text, '')
      ORDER BY name LIMIT $2::bigint) AS detail
JOIN version ON version.reflex_id = detail.id AND version.label = detail.version
ORDER BY name
