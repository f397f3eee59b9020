-- Promotion $1, for the reader $2. $3 is the format of a warning about what a check left out.
SELECT id, reflex, version, state, refused, classification, requested_by, decided_by, decision,
       reason, forced, summary, digest, terms::text, requested_at,
       (SELECT answer FROM question WHERE subject_id = $1::bigint AND purpose = 'summary')
           AS model_summary,
       (SELECT string_agg(format('the model''s %s: %s', what, left_out), '; ')
        FROM (SELECT string_agg(replace(purpose, '_', ' '), ' and ' ORDER BY id) AS what, left_out
              FROM question WHERE subject_id = $1::bigint AND purpose IN ('edge_cases', 'summary')
                              AND left_out IS NOT NULL GROUP BY left_out) AS reasons) AS left_out,
       (settings -> 'THREAT_INTENSITY')::bigint AS threat_intensity,
       (settings -> 'SECURITY_LEVEL')::bigint AS security_level,
       coalesce(settings ->> 'scrutiny', 'tests') AS scrutiny,
       (SELECT warnings FROM source WHERE id = source_id) || ARRAY(
           -- What was held against this reflex between its last promotion and this request.
           SELECT format('%s was %s: %s', coalesce(version.label, 'it'),
                         CASE action WHEN 'deny' THEN 'denied in request ' || subject_id
                                     ELSE 'quarantined' END,
                         coalesce(detail, 'no reason was given'))
           FROM audit LEFT JOIN version ON version.id = audit.version_id
           WHERE audit.reflex_id = promotion_detail.reflex_id AND action IN ('deny', 'quarantine')
             AND made_at < requested_at
             AND made_at > (SELECT coalesce(max(promoted_at), '-infinity') FROM version
                            WHERE reflex_id = promotion_detail.reflex_id
                              AND promoted_at < requested_at)
           ORDER BY audit.id DESC LIMIT 5) || ARRAY(
           SELECT format($3::text, name, line)
           FROM verdict, jsonb_array_elements_text(evidence -> 'not_checked')
               WITH ORDINALITY AS listed(line, position)
           WHERE flow_id = $1::bigint ORDER BY place, position) AS warnings,
       (SELECT label FROM version
        WHERE id = (SELECT serving_id FROM reflex WHERE id = promotion_detail.reflex_id))
           AS serving,
       (SELECT promoted_at IS NOT NULL FROM version WHERE id = version_id) AS _was_promoted,
       has_sent($2::bigint, source_id) AS _sent_it
FROM promotion_detail WHERE id = $1::bigint AND may_read($2::bigint, token_id, audience)
