-- What the candidate of landing $1 is made from. There is no row if the landing has ended.
--
-- A decision on the retest outranks one on the patch itself. A flow keeps only its latest decision,
-- so the audit record says who has overruled a failure.
SELECT landing.patch_id, landing.judged_id, landing.reverts_id IS NOT NULL AS is_revert,
       coalesce((SELECT commit FROM landing AS undone WHERE undone.id = landing.reverts_id),
                judged.base_commit) AS base,
       landing.files, landing.revert_reason, token_name(landing.requested_by) AS requested_by,
       floor(extract(epoch FROM now()))::bigint AS now_s,
       extract(epoch FROM landing.made_at)::bigint AS made_at_s,
       (SELECT name::text FROM bot WHERE bot.id = patch.bot_id) AS bot, patch.message,
       coalesce(judged.terms ->> 'scrutiny', 'tests') AS scrutiny,
       judged.summary -> 'after' ->> 'tree' AS judged_tree,
       token_name(nullif(decided.decided_by, overruled.token_id)) AS approved_by,
       token_name(overruled.token_id) AS overruled_by
FROM landing
JOIN flow ON flow.id = landing.id
JOIN patch ON patch.id = landing.patch_id
LEFT JOIN patch AS judged ON judged.id = landing.judged_id
LEFT JOIN LATERAL (SELECT decided_by FROM flow
                   WHERE id IN (landing.patch_id, landing.judged_id) AND decision = 'approved'
                   ORDER BY id DESC LIMIT 1) AS decided ON true
LEFT JOIN LATERAL (SELECT coalesce((SELECT token_id FROM audit
                                    WHERE subject_id = flow.id AND action = 'overrule'
                                    ORDER BY audit.id DESC LIMIT 1), decided_by) AS token_id
                   FROM flow
                   WHERE id IN (landing.patch_id, landing.judged_id) AND override_reason IS NOT NULL
                   ORDER BY id DESC LIMIT 1) AS overruled ON true
WHERE landing.id = $1::bigint AND flow.finished_at IS NULL
